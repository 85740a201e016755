# Field splitting, hashing, substitution and arithmetic.
{
    for (i = 1; i < NF; i++) counts[$i]++
    total += $NF
    vowels += gsub(/[aeiou]n/, "&")
}
END {
    for (word in counts) distinct++
    printf "%d %.0f %d\n", distinct, total, vowels
}
