# The three commonest words of the input's lines.
[inputs | split(" ")[]] | group_by(.) | map({word: .[0], count: length}) | sort_by(-.count)[:3]
