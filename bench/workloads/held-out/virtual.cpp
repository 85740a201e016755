// Virtual calls over expression trees, with exceptions, in two threads.
// The argument is the number of rounds.
#include <cstdint>
#include <functional>
#include <future>
#include <iostream>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

namespace
{

struct Node {
    virtual ~Node() = default;
    virtual uint64_t evaluate(uint64_t input) const = 0;
};

using Tree = std::unique_ptr<Node>;

struct Input : Node {
    uint64_t evaluate(uint64_t input) const override
    {
        return input;
    }
};

struct Constant : Node {
    uint64_t value;
    explicit Constant(uint64_t value) : value(value)
    {
    }
    uint64_t evaluate(uint64_t) const override
    {
        return value;
    }
};

struct Picky : Node {
    uint64_t evaluate(uint64_t input) const override
    {
        if (input % 8 == 0)
            throw std::domain_error(std::to_string(input));
        return ~input;
    }
};

template <typename Operation> struct Binary : Node {
    Tree left, right;
    Binary(Tree left, Tree right) : left(std::move(left)), right(std::move(right))
    {
    }
    uint64_t evaluate(uint64_t input) const override
    {
        return Operation()(left->evaluate(input), right->evaluate(input + 8));
    }
};

Tree leaf(std::mt19937 &random)
{
    if (random() % 100 == 0)
        return std::make_unique<Picky>();
    if (random() % 2)
        return std::make_unique<Input>();
    return std::make_unique<Constant>(random());
}

Tree grow(std::mt19937 &random, int depth)
{
    if (depth == 0)
        return leaf(random);
    Tree left = grow(random, depth - 1);
    Tree right = grow(random, depth - 1);
    switch (random() % 3) {
    case 0:
        return std::make_unique<Binary<std::plus<>>>(std::move(left), std::move(right));
    case 1:
        return std::make_unique<Binary<std::bit_xor<>>>(std::move(left), std::move(right));
    default:
        return std::make_unique<Binary<std::multiplies<>>>(std::move(left), std::move(right));
    }
}

uint64_t work(unsigned seed, int rounds)
{
    std::mt19937 random(seed);
    uint64_t sum = 0;
    for (int round = 0; round < rounds; round++) {
        Tree tree = grow(random, 9);
        for (uint64_t input = 0; input < 32; input++) {
            try {
                sum += tree->evaluate(input);
            } catch (const std::domain_error &error) {
                sum += std::stoul(error.what());
            }
        }
    }
    return sum;
}

} // namespace

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? std::stoi(argv[1]) : 1;
    auto other = std::async(std::launch::async, work, 1, rounds);
    uint64_t own = work(2, rounds);
    std::cout << own << ' ' << other.get() << '\n';
}
