"""The real programs of the part `requests`. Most run for a second or two."""
from dataclasses import dataclass, field


@dataclass
class Program:
    name: str
    tools: str  # that must be on the PATH
    command: str
    prepare: str = ""
    sources: dict[str, str] = field(default_factory=dict)
    data: str = ""  # files that leave the page cache before each run, as on a fresh node


JAVA = {"Count.java": """import java.util.*;
public class Count { public static void main(String[] a) {
    Map<String, int[]> seen = new HashMap<>(); Random random = new Random(1);
    for (int i = 0, n = a.length > 0 ? Integer.parseInt(a[0]) : 3000000; i < n; i++)
        seen.computeIfAbsent("word" + random.nextInt(1200000), k -> new int[8])[i & 7]++;
    System.out.println(seen.size());
} }"""}

CSHARP = {
    "table.cs": """var seen = new System.Collections.Generic.Dictionary<int, int[]>();
var random = new System.Random(1);
for (int i = 0; i < 5000000; i++) {
    int key = random.Next(700000);
    if (!seen.TryGetValue(key, out var row)) seen[key] = row = new int[64];
    row[i & 63]++;
}""",
    "table.runtimeconfig.json": """{"runtimeOptions": {"rollForward": "LatestMajor",
"framework": {"name": "Microsoft.NETCore.App", "version": "6.0.0"}}}"""}
COMPILE_CSHARP = """root=$(dirname "$(readlink -f "$(command -v dotnet)")")
root=${DOTNET_ROOT:-$root}
dotnet "$root"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize table.cs \
$(printf -- '-r:%s ' "$root"/packs/Microsoft.NETCore.App.Ref/*/ref/*/System*.dll) -out:table.dll"""

GO = {"table.go": """package main
import ("fmt"; "math/rand")
func main() {
    seen := map[int][]int32{}
    for i := 0; i < 3000000; i++ {
        key := rand.Intn(800000)
        seen[key] = append(seen[key], make([]int32, 8)...)
    }
    fmt.Println(len(seen))
}"""}

POOL = {"pool.py": """import multiprocessing, numpy
table = numpy.ones((3000, 10000))
def work(row): return float(numpy.sqrt(table[row::40]).sum())
with multiprocessing.Pool(4) as pool: print(sum(pool.map(work, list(range(40)) * 14)))"""}

STENCIL = {"stencil.c": """#include <stdlib.h>
#ifdef RANKS
#include <mpi.h>
#endif
int main(void) {
#ifdef RANKS
    MPI_Init(0, 0);
#endif
    long n = 8000000;
    double *a = calloc(n, 8), *b = calloc(n, 8), *swap;
    for (int step = 0; step < STEPS; step++, swap = a, a = b, b = swap) {
#pragma omp parallel for
        for (long i = 1; i < n - 1; i++) b[i] = (a[i - 1] + a[i + 1] + 1) / 3;
#ifdef RANKS
        MPI_Allreduce(b + 1, b, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#endif
    }
#ifdef RANKS
    MPI_Finalize();
#endif
    return a[5] < 0;
}"""}

GENOME = {"genome.py": """import random
random.seed(1)
bases = "".join(random.choices("ACGT", k=24000000))
open("genome.fa", "w").write(">g\\n" + bases + "\\n")
with open("reads.fa", "w") as reads:
    for i in range(14000):
        at = random.randrange(len(bases) - 150)
        reads.write(f">{i}\\n{bases[at:at + 150]}\\n")"""}
MAKE_GENOME = "[ -e reads.fa ] || python3 genome.py"

BUILD = {"unit.cc": "#include <map>\n#include <string>\n#include <sstream>\n"
                    "int f() { std::map<std::string, int> m; return m[\"a\"]; }\n",
         "build.mk": "all: a b c d\na b c d:\n\tg++ -O1 -c unit.cc -o $@.o\n"}

MAKE_LINES = ("[ -e lines ] || awk 'BEGIN { for (i = 0; i < 1500000; i++) "
              "print int(rand() * 1e9), \"sample\" i % 977, rand() }' >lines")
MAKE_DATABASE = ("rm -f table.db; sqlite3 table.db 'create table t(id integer primary key, v); "
                 "insert into t select value, randomblob(900) from generate_series(1, 200000)'")
LOOK_UP = ("select sum(length(v)) from generate_series(1, {}) "
           "cross join t on id = value * 7919 % 200000")

PROGRAMS = [
    Program("Java", "java javac", "java Count", "javac Count.java", JAVA),
    Program("Java, -Xmx1g", "java javac", "java -Xmx1g Count", "javac Count.java", JAVA),
    Program("Java, a longer run", "java javac", "java Count 15000000", "javac Count.java", JAVA),
    Program("Node.js", "node", "node -e 'const k = []; for (let i = 0; i < 3e5; i++) "
            "k.push(new Array(150).fill(i + 0.5))'"),
    Program(".NET", "dotnet", "dotnet table.dll", COMPILE_CSHARP, CSHARP),
    Program("Julia", "julia", "julia -e 'function f() k = [zeros(8192) for _ in 1:2400]; "
            "for i in 1:8000 k[i * 7 % 2400 + 1] = ones(8192) end end; f()'"),
    Program("Go", "go", "./table", "GOCACHE=$PWD/go-cache go build table.go", GO),
    Program("Python, numpy", "/usr/bin/python3", "/usr/bin/python3 -c 'import numpy; "
            "numpy.argsort(numpy.random.default_rng(1).random((600, 20000)))'"),
    Program("Python, a pool of 4", "/usr/bin/python3", "/usr/bin/python3 pool.py", "", POOL),
    Program("R", "Rscript", "Rscript -e 'x <- runif(8e6); y <- cumsum(x[order(x)])'"),
    Program("Perl", "perl", "perl -e '$h{$_} = [$_] for 1 .. 800000'"),
    Program("Ruby", "ruby", "ruby -e 'h = {}; 1_000_000.times { |i| h[i] = [i.to_s] }'"),
    Program("awk", "gawk", "gawk 'NR < 900000 { n[$1] = $2 }' lines", MAKE_LINES, data="lines"),
    Program("SQLite", "sqlite3", f"sqlite3 table.db '{LOOK_UP.format(500000)}'", MAKE_DATABASE,
            data="table.db"),
    Program("SQLite, mapped", "sqlite3", "sqlite3 table.db 'pragma mmap_size = 1000000000; "
            f"{LOOK_UP.format(1200000)}'", "[ -e table.db ] || " + MAKE_DATABASE.split("; ", 1)[1],
            data="table.db"),
    Program("minimap2", "minimap2", "minimap2 -t 2 -x sr genome.fa reads.fa", MAKE_GENOME, GENOME,
            "genome.fa reads.fa"),
    Program("BWA", "bwa", "bwa mem -t 2 genome.fa reads.fa", MAKE_GENOME + "; bwa index genome.fa",
            GENOME, "genome.fa.* reads.fa"),
    Program("xz", "xz", "head -c 2500K lines | xz -9", MAKE_LINES, data="lines"),
    Program("zstd", "zstd", "zstd -T2 -7 --long -c lines", MAKE_LINES, data="lines"),
    Program("pigz", "pigz", "pigz -p 2 -3 -c lines lines", MAKE_LINES, data="lines"),
    Program("sort", "sort", "sort lines", MAKE_LINES, data="lines"),
    Program("make -j2, g++", "make g++", "make -j2 -f build.mk", "", BUILD),
    Program("OpenMP", "cc", "./threads", "cc -O2 -fopenmp -DSTEPS=130 stencil.c -o threads",
            STENCIL),
    Program("MPI, 2 ranks", "mpicc mpirun", "mpirun -n 2 --oversubscribe --bind-to none ./ranks",
            "mpicc -O2 -DRANKS -DSTEPS=50 stencil.c -o ranks", STENCIL),
]
