"""Writes the workloads' inputs, the same every time: generate.py texts|project|tree."""

import itertools
import sys
from pathlib import Path
from random import Random

HEADER = """\
struct s{int a,b;long c;double d;struct s*n;char t[16];};
extern int ext(int,long);
"""

STATEMENTS = [
    "for(int i=0;i<n;i++){x+=v[i]*$c^(y>>3);if(x&8)y+=v[i+1];}",
    "for(struct s*q=p;q;q=q->n){d+=q->d*$c.5;y^=q->c+q->t[x&15];}",
    "switch(x&7){case 0:y+=$c;break;case 1:y*=x;break;case 2:y=ext(y,x);"
    "case 3:x-=y;break;case 5:p->a=x;break;default:x/=$c;}",
    "if(x>y&&p->b!=$c)x=ext(p->a,y)+y%$c;else p->c=x*y;",
    "while(y>$c){y=y&1?y*3+1:y/2;x++;}",
    "x+=f$f(p->n,v+$c,n-1);",
]

PROJECT_MAKEFILE = """\
objects := $(patsubst %.c,$(OUT)/%.o,$(sort $(wildcard *.c)))
$(OUT)/all.o: $(objects)
\tld -r $^ -o $@
\tcksum <$@
$(OUT)/%.o: %.c
\tgcc -O2 -w -c $< -o $@
"""


def text(random: Random, size: int) -> bytes:
    """Returns lines of made-up words whose frequencies follow Zipf's law."""
    endings = ("a", "e", "i", "o", "u", "an", "er", "is")
    syllables = [start + end for start in "bcdfghklmnprstvw" for end in endings]
    words = ["".join(random.choices(syllables, k=random.randint(1, 4))) for _ in range(20000)]
    weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(len(words))))
    lines = bytearray()
    while len(lines) < size:
        chosen = random.choices(words, cum_weights=weights, k=random.randint(4, 12))
        lines += f"{' '.join(chosen)} {random.randint(0, 99999)}\n".encode()
    return bytes(lines)


def function(random: Random, number: int) -> str:
    """Returns a C function that may call itself and those with lower numbers."""
    lines = [f"long f{number}(struct s*p,int*v,int n){{long x={number},y=n;double d=0;"]
    for _ in range(random.randint(4, 8)):
        statement = STATEMENTS[random.randint(0, len(STATEMENTS) - 1)]
        statement = statement.replace("$c", str(random.randint(2, 99)))
        lines.append(statement.replace("$f", str(random.randint(0, number))))
    return "\n".join(lines) + "\nreturn x+y+(long)d;}\n"


def write_texts(random: Random) -> None:
    whole = text(random, 24 << 20)
    for megabytes in (2, 8, 24):
        Path(f"text{megabytes}.txt").write_bytes(whole[: megabytes << 20])
    Path("big.c").write_text(HEADER + "".join(function(random, i) for i in range(70)))


def write_project(random: Random) -> None:
    """A C project of many small files, whose build is mostly the start-up of processes."""
    project = Path("project")
    project.mkdir()
    (project / "Makefile").write_text(PROJECT_MAKEFILE)
    for i in range(100):
        source = "#include <stdio.h>\n" + HEADER + function(random, i)
        (project / f"file{i}.c").write_text(source)


def write_tree(random: Random) -> None:
    for outer, inner in itertools.product(range(50), range(40)):
        folder = Path(f"tree/{outer}/{inner}")
        folder.mkdir(parents=True)
        for _ in range(10):
            (folder / str(random.randint(0, 99999))).touch()


if __name__ == "__main__":
    {"texts": write_texts, "project": write_project, "tree": write_tree}[sys.argv[1]](Random(1))
