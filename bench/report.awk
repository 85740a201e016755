# Turns the lines "SET PROGRAM FIGURE VALUE" of bench/run into one table per set.
# The smallest value of each figure counts. Columns with no figures are left out.

function column(top, bottom, format, rule, figure, base) {
    columns++
    Top[columns] = top; Bottom[columns] = bottom; Format[columns] = format
    Rule[columns] = rule; Figure[columns] = figure; Base[columns] = base
}

function time_columns(tool) {
    column(tool, "wall", "%.2fx", "ratio", tool ".wall", "native.wall")
    column(tool, "CPU", "%.2fx", "ratio", tool ".cpu", "native.cpu")
}

function choose_columns(set,    tools, i) {
    columns = 0
    if (set == "start-up") {
        column("native", "ms", "%.2f", "thousandths", "native.wall", "")
        split("record count callgrind qemu", tools)
        for (i = 1; i in tools; i++)
            column(tools[i], "added ms", "%.2f", "thousandths", tools[i] ".wall", "native.wall")
        column("record", "+CPU ms", "%.2f", "thousandths", "record.cpu", "native.cpu")
        return
    }
    column("native", "seconds", "%.2f", "plain", "native.wall", "")
    column("billion", "instr.", "%.2f", "billions", "instructions", "")
    time_columns("record")
    time_columns("count")
    column("bits per", "instr.", "%.3f", "bits", "record.bytes", "instructions")
    column("packed", "bits", "%.3f", "bits", "pack.bytes", "instructions")
    time_columns("hist")
    column("peak", "MB", "%.0f", "megabytes", "record.kib", "")
    column("added", "MB", "%.0f", "megabytes", "record.kib", "native.kib")
    column("callgrind", "wall", "%.1fx", "ratio", "callgrind.wall", "native.wall")
    column("qemu", "wall", "%.1fx", "ratio", "qemu.wall", "native.wall")
}

function failed(name, c,    tool) {
    tool = Figure[c]
    sub(/\..*/, "", tool)
    return (name, tool ".failed") in Best
}

function known(name, c) {
    return !failed(name, c) && (name, Figure[c]) in Best && (Base[c] == "" || (name, Base[c]) in Best)
}

function value(name, c,    figure, base) {
    figure = Best[name, Figure[c]]
    base = Base[c] == "" ? 0 : Best[name, Base[c]]
    if (Rule[c] == "ratio") return figure / base
    if (Rule[c] == "bits") return figure * 8 / base
    if (Rule[c] == "thousandths") return (figure - base) * 1000
    if (Rule[c] == "megabytes") return (figure - base) * 1024 / 1e6
    if (Rule[c] == "billions") return figure / 1e9
    return figure
}

function cell(name, c) {
    if (known(name, c)) return sprintf(Format[c], value(name, c))
    return failed(name, c) ? "failed" : "-"
}

function geometric_mean(set, c,    i, sum, count) {
    if (Rule[c] != "ratio" && Rule[c] != "bits") return ""
    for (i = 1; i <= Size[set]; i++)
        if (known(Member[set, i], c)) {
            sum += log(value(Member[set, i], c))
            count++
        }
    return count ? sprintf(Format[c], exp(sum / count)) (count < Size[set] ? "*" : "") : "-"
}

function print_row(label, cells,    c, line) {
    line = sprintf("%-10s", label)
    for (c = 1; c <= columns; c++)
        if (Shown[c]) line = line sprintf(" %" (length(Top[c]) > 8 ? 9 : 8) "s", cells[c])
    print line
    return line
}

function print_table(set,    i, c, cells) {
    choose_columns(set)
    for (c = 1; c <= columns; c++) {
        Shown[c] = 0
        for (i = 1; i <= Size[set]; i++)
            if (cell(Member[set, i], c) != "-") Shown[c] = 1
    }
    print ""
    print_row(set, Top)
    print_row("", Bottom)
    for (i = 1; i <= Size[set]; i++) {
        for (c = 1; c <= columns; c++) cells[c] = cell(Member[set, i], c)
        print_row(Member[set, i], cells)
    }
    if (Size[set] == 1 || set == "start-up") return
    for (c = 1; c <= columns; c++) cells[c] = geometric_mean(set, c)
    if (print_row("geo. mean", cells) ~ /\*/) print "* of the programs that have a figure"
}

!($1 in Size) { Sets[++sets] = $1 }
!($2 in Seen) { Seen[$2] = 1; Member[$1, ++Size[$1]] = $2 }
!(($2, $3) in Best) || $4 + 0 < Best[$2, $3] { Best[$2, $3] = $4 + 0 }

END {
    for (s = 1; s <= sets; s++) print_table(Sets[s])
}
