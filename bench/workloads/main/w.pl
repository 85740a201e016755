# Hashing, regular expressions, sorting and recursion.
sub fib {
    my $n = shift;
    $n < 2 ? $n : fib($n - 1) + fib($n - 2);
}

open my $file, "<", "text8.txt" or die "text8.txt: $!";
my (%counts, $matches);
while (<$file>) {
    $counts{$_}++ for split;
    $matches++ while /\b([a-m]\w+er)\s+(\w+)/g;
}
my @ranked = sort { $counts{$b} <=> $counts{$a} or $a cmp $b } keys %counts;
print "@ranked[0..2] $matches ", fib(28), "\n";
