# Turns the output of `skytrace dump` or of lackey into one line for each element accessed:
# the instruction's address, L or S, the data address and the size. Addresses are below 2^53.
function number(hex,    i, value) {
    sub(/^0x/, "", hex)
    for (i = 1; i <= length(hex); i++)
        value = value * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
    return value
}
function access(kind, address, size) {
    if (kind != "S")
        printf "%.0f L %.0f %d\n", pc, address, size
    if (kind != "L")
        printf "%.0f S %.0f %d\n", pc, address, size
}
BEGIN { kinds["read"] = "L"; kinds["write"] = "S"; kinds["modify"] = "M" }
/^I / { split($2, field, ","); pc = number(field[1]) }
/^ [LSM] / { split($2, field, ","); access($1, number(field[1]), field[2]) }
/  ; / {
    pc = number($2)
    # lackey has an access for each element of a masked move.
    element = /vmaskmovps|vpmaskmovd/ ? 4 : /vmaskmovpd|vpmaskmovq/ ? 8 : 0
    count = split(substr($0, index($0, "  ; ") + 4), listed, ", ")
    split(listed[1], word, " ")
    repeats = word[2] ~ /x/ ? word[2] + 0 : 1
    for (n = 0; n < repeats; n++) {
        for (j = 1; j <= count; j++) {
            split(listed[/ cmps[bwdq] / ? count + 1 - j : j], word, " ") # lackey has rdi first
            sub(/.*x/, "", word[2])
            start = number(word[4]) + (word[3] == "at" ? n : -n) * word[2]
            size = element ? element : word[2]
            for (offset = 0; offset < word[2] + 0; offset += size)
                access(kinds[word[1]], start + offset, size)
        }
    }
}
