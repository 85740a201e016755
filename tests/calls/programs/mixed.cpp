// Ordinary optimised C++: templates, virtual calls, closures and exceptions.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

struct Expression {
    virtual ~Expression() = default;
    virtual long value() const = 0;
};

struct Number : Expression {
    long number;
    explicit Number(long n) : number(n)
    {
    }
    long value() const override
    {
        if (number % 23 == 0)
            throw std::domain_error("unlucky");
        return number;
    }
};

struct Sum : Expression {
    std::vector<std::unique_ptr<Expression>> terms;
    long value() const override
    {
        long total = 0;
        for (const auto &term : terms)
            total += term->value();
        return total;
    }
};

static std::unique_ptr<Expression> build(int depth, const std::function<long()> &next)
{
    if (depth == 0)
        return std::make_unique<Number>(next());
    auto sum = std::make_unique<Sum>();
    for (int i = 0; i < 2; i++)
        sum->terms.push_back(build(depth - 1, next));
    return sum;
}

int main()
{
    long state = 1;
    std::map<long, int> seen;
    std::vector<long> values;
    for (int i = 0; i < 40; i++) {
        try {
            values.push_back(build(3, [&] { return state = state * 48271 % 65537; })->value());
            seen[values.back() % 13]++;
        } catch (const std::domain_error &) {
            seen[-1]++;
        }
    }
    std::sort(values.begin(), values.end(),
              [&](long a, long b) { return seen[a % 13] < seen[b % 13]; });
    std::printf("%zu %d\n", values.size(), seen[-1]);
}
