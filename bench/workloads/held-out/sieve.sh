#!/usr/bin/env bash
# Shell arithmetic, arrays and string expansion, with no child processes.
declare -A composite
digits=
for ((i = 2; i < 80000; i++)); do
    [[ ${composite[$i]} ]] && continue
    digits=${digits: -40}${i//[0-4]/}
    for ((j = i * i; j < 80000; j += i)); do
        composite[$j]=1
    done
done
echo "${#composite[@]} $digits"
