"""Real programs, each slow for a known reason, and again with timem's remedy followed.

A command is for bash. Where it has $N, its work is in proportion to N, which the benchmark raises
until the run is long enough to be judged. The pairs in ASIDE play no part in tuning the rules.
"""
from dataclasses import dataclass


@dataclass
class Pair:
    name: str
    cause: str
    slow: str
    repaired: str
    needs: str = "true"  # a command that fails if a program is missing
    size: int = 1  # the first N to try
    cpus: int = 1


FILES = {
    "table.py": """
import sys
with open("out", "wb", buffering=int(sys.argv[2])) as out:
    for i in range(int(sys.argv[1])):
        out.write(b"%d\\n" % (i * i % 1000))
""",
    "tree.py": """
import os, shutil, sys, zipfile
for _ in range(int(sys.argv[1])):
    if sys.argv[2] == "zip":
        with zipfile.ZipFile("tree.zip", "w") as archive:
            for i in range(2000):
                archive.writestr(f"{i // 100}/{i}", str(i) * 20)
        continue
    for i in range(2000):
        os.makedirs(f"tree/{i // 100}", exist_ok=True)
        with open(f"tree/{i // 100}/{i}", "w") as out:
            out.write(str(i) * 20)
    shutil.rmtree("tree")
""",
    "journal.py": """
import json, os, sys
with open("out", "w") as out:
    for i in range(int(sys.argv[1])):
        print(json.dumps({"step": i, "loss": 1 / (i + 1)}), file=out)
        if i % int(sys.argv[2]) == 0:
            out.flush()
            os.fsync(out.fileno())
""",
    "buffers.py": """
import sys, numpy
kept = numpy.ones(5_000_000)
spare = kept.copy()
for _ in range(int(sys.argv[1])):
    numpy.add(kept, 1, out=spare if sys.argv[2] == "reuse" else None).max()
""",
    "handoff.py": """
import multiprocessing, sys
def square(ends):
    while batch := ends.recv():
        ends.send([i * i for i in batch])
near, far = multiprocessing.Pipe()
multiprocessing.Process(target=square, args=[far]).start()
step = int(sys.argv[2])
for first in range(0, int(sys.argv[1]), step):
    near.send(list(range(first, first + step)))
    near.recv()
near.send(None)
""",
    "Cache.java": """
public class Cache {
    public static void main(String[] words) {
        long[][] kept = new long[1000000][];
        long sum = 0;
        for (long i = 0; i < Long.parseLong(words[0]); i++) {
            long[] row = new long[8];
            for (int k = 0; k < 200; k++) row[k % 8] += (i ^ sum) % (k + 3);
            sum += row[3];
            kept[(int) (i < kept.length ? i : i % 50000)] = row;
        }
        System.out.println(sum);
    }
}
""",
    "loader.py": """
import multiprocessing, sys
def load(i):
    return sum(k * k for k in range(300_000))
with multiprocessing.Pool(int(sys.argv[2])) as pool:
    for batch in pool.imap(load, range(int(sys.argv[1]))):
        sum(k * k for k in range(30_000))
""",
    "train.py": """
import sys, torch
class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 16 * int(sys.argv[1])
    def __getitem__(self, i):
        return torch.full([256], sum(k * k for k in range(150_000)) % 7.0)
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(256, 1024), torch.nn.ReLU(), torch.nn.Linear(1024, 256))
for batch in torch.utils.data.DataLoader(Images(), 16, num_workers=int(sys.argv[2])):
    model(batch).sum().backward()
""",
    "mean.py": """
import sys
if sys.argv[1] == "all":
    import matplotlib.pyplot, pandas, scipy.signal, scipy.stats, sympy, sympy.physics.quantum
print(sum(i % 7 for i in range(30_000_000)))
""",
    "rows.py": """
import sys, pandas
for name in sys.argv[1:]:
    print(pandas.Series(range(300_000)).map(str).str.len().sum())
""",
    "orbit.f90": """
program orbit
  character(20) :: word
  real(8) :: x = 0.3d0
  call get_command_argument(1, word)
  read (word, *) steps
  open (10, file='out', access='stream', status='replace')
  do i = 1, int(steps)
    x = 3.9d0 * x * (1 - x)
    write (10) x
    if (command_argument_count() > 1) flush (10)
  end do
end program
""",
    "checkpoint.rb": """
File.open("out", "w") do |out|
  ARGV[0].to_i.times do |i|
    out.puts [i, Math.sqrt(i)].join(",")
    out.fdatasync if i % ARGV[1].to_i == 0
  end
end
""",
    "index.js": """
const kept = new Array(500000).fill(null);
for (let i = 0; i < process.argv[2]; i++)
    kept[i % kept.length] = JSON.parse(`{"id": ${i}, "at": [${i % 90}, ${i % 180}]}`);
""",
    "log.js": """
const fs = require("fs"), out = fs.openSync("out", "w");
let text = "";
for (let i = 1; i <= process.argv[2]; i++) {
    text += `${i},${i % 97}\\n`;
    if (i % process.argv[3] == 0) { fs.writeSync(out, text); text = ""; }
}
fs.writeSync(out, text);
""",
    "fit.R": """
library(mgcv)
for (seed in commandArgs(TRUE)) {
    set.seed(as.integer(seed))
    x <- runif(500)
    print(gam(sin(6 * x) + rnorm(500) ~ s(x))$aic)
}
""",
    "fetch.R": """
words <- commandArgs(TRUE)
for (i in seq_len(as.integer(words[2]))) {
    if (i == 1 || words[3] == "again") download.file(words[1], "kept", quiet = TRUE)
    print(tabulate(utf8ToInt(readLines("kept")[2]))[65])
}
""",
    "fetch.py": """
import hashlib, sys, urllib.request
data = b""
for _ in range(int(sys.argv[2])):
    if not data or sys.argv[3] == "again":
        data = urllib.request.urlopen(sys.argv[1], timeout=30).read()
    hashlib.sha512(data).digest()
"""}

# Run once, in the folder that has the files above.
PREPARE = """
$PYTHON -c "
import random
chance = random.Random(1)
genome = ''.join(chance.choices('ACGT', k=2_000_000))
print('>genome', genome, sep='\\n', file=open('genome.fa', 'w'))
with open('reads.fa', 'w') as reads:
    for i in range(20_000):
        at = chance.randrange(len(genome) - 150)
        print(f'>{i}', genome[at:at + 150], sep='\\n', file=reads)"
mkdir small && (cd small && seq 30000 | split -l 10 -a 4) && tar cf small.tar small
zip -qr small.zip small
gfortran -O2 -o orbit orbit.f90
javac Cache.java || true
"""

INSERTS = "seq $N | sed 's/.*/insert into t values (&);/'"
SQLITE = "rm -f out; sqlite3 -cmd 'create table t (x)' out"
READS = "for i in $(seq $N); do cat reads.fa; done"
ALIGN = f"minimap2 -t 2 -ax sr genome.fa <({READS}) >out"
EACH = "for i in $(seq $N); do"
HUGE_PAGES_OFF = "NUMPY_MADVISE_HUGEPAGE=0"

TUNED = [
    Pair("Python, unbuffered", "small_io", "$PYTHON table.py $N 0", "$PYTHON table.py $N 65536",
         size=1_000_000),
    Pair("dd, 16 bytes at a time", "small_io",
         "dd if=/dev/zero bs=16 count=$N of=out; md5sum out",
         "dd if=/dev/zero bs=1M count=$((16 * $N)) iflag=count_bytes of=out; md5sum out",
         size=1_000_000),
    Pair("sed -u", "small_io", "seq $N | sed -u s/1/one/ >out", "seq $N | sed s/1/one/ >out",
         size=200_000),
    Pair("gawk, a flush for each line", "small_io",
         "gawk -v n=$N 'BEGIN { for (i = 0; i < n; i++) { print sqrt(i); fflush() } }' >out",
         "gawk -v n=$N 'BEGIN { for (i = 0; i < n; i++) print sqrt(i) }' >out",
         "gawk -V", 500_000),
    Pair("Perl, sysread of 8 bytes", "small_io",
         "perl -e 'for (1..shift) { open F, q(genome.fa); $n++ while sysread F, $b, 8 }' $N",
         "perl -e 'for (1..shift) { open F, q(genome.fa); $n++ while read F, $b, 8 }' $N",
         "perl -v", 5),

    Pair("Python makes and deletes a tree", "many_files", "$PYTHON tree.py $N files",
         "$PYTHON tree.py $N zip", size=5),
    Pair("tar unpacks small files", "many_files",
         "for i in $(seq $N); do tar xf small.tar --one-top-level=x; cat x/*/* | wc; rm -r x; done",
         "for i in $(seq $N); do echo small.tar; done | xargs cat | tar xOif - | wc", size=3),
    Pair("split, a file for each record", "many_files",
         "mkdir x; seq $N | split -l 1 -a 6 - x/; find x -type f -exec cat {} + | wc; rm -r x",
         "seq $N >out; wc out", size=20_000),

    Pair("SQLite, no transaction", "sync_wait", f"{INSERTS} | ({SQLITE})",
         f"(echo 'begin;'; {INSERTS}; echo 'commit;') | ({SQLITE})", "sqlite3 -version", 500),
    Pair("Python, fsync for each record", "sync_wait", "$PYTHON journal.py $N 1",
         "$PYTHON journal.py $N 100000", size=1000),
    Pair("dd oflag=dsync", "sync_wait",
         "dd if=/dev/zero bs=4k count=$N oflag=dsync of=out; sha256sum out",
         "dd if=/dev/zero bs=4k count=$N of=out; sha256sum out", size=1000),

    Pair("NumPy, a new array each time", "kernel_time",
         f"{HUGE_PAGES_OFF} $PYTHON buffers.py $N new",
         f"{HUGE_PAGES_OFF} $PYTHON buffers.py $N reuse", "$PYTHON -c 'import numpy'", 50),
    Pair("A shell loop that calls expr", "kernel_time",
         "i=0; while [ $i -lt $N ]; do i=$(expr $i + 1); done",
         "i=0; while [ $i -lt $N ]; do i=$((i + 1)); done", size=1000),
    Pair("xargs -n 1", "kernel_time", "seq $N | xargs -n 1 factor >out",
         "seq $N | xargs factor >out", size=1000),
    Pair("Python, a message for each number", "kernel_time", "$PYTHON handoff.py $N 1",
         "$PYTHON handoff.py $N 5000", size=30_000),

    Pair("Java, a tight heap", "garbage_collection", "java -XX:+UseSerialGC -Xmx86m Cache $N",
         "java -XX:+UseSerialGC -Xms600m -Xmx600m Cache $N", "test -e Cache.class", 1_500_000),
    Pair("Java with G1, a tight heap", "garbage_collection", "java -XX:+UseG1GC -Xmx92m Cache $N",
         "java -XX:+UseG1GC -Xms600m -Xmx600m Cache $N", "test -e Cache.class", 1_500_000),

    Pair("gzip ends a pipeline", "bottleneck", "seq $N | gzip >out", "seq $N | pigz -p 2 >out",
         "pigz -V", 3_000_000, 2),
    Pair("Python, a pool of one", "bottleneck", "$PYTHON loader.py $N 1", "$PYTHON loader.py $N 2",
         size=50, cpus=2),
    Pair("PyTorch, one loader", "bottleneck", "$TORCH_PYTHON train.py $N 1",
         "$TORCH_PYTHON train.py $N 2", "$TORCH_PYTHON -c 'import torch'", 70, 2),

    Pair("minimap2, then xz on one thread", "serial_phase",
         f"{ALIGN}; xz -f -0 -T 1 out", f"{ALIGN}; xz -f -0 -T 2 out", "minimap2 -V", 2, 2),
    Pair("pigz, then sort on one thread", "serial_phase",
         "seq $N >out; pigz -kf -p 2 out; sort -g -S 1G --parallel=1 -o out out",
         "seq $N >out; pigz -kf -p 2 out; sort -g -S 1G --parallel=2 -o out out",
         "pigz -V", 1_000_000, 2),

    Pair("Python, imports that it does not use", "slow_start",
         "for i in $(seq $N); do $PYTHON mean.py all; done",
         "for i in $(seq $N); do $PYTHON mean.py none; done",
         "$PYTHON -c 'import matplotlib, pandas, scipy, sympy'"),
    Pair("Python with pandas, once for each input", "slow_start",
         "for i in $(seq $N); do $PYTHON rows.py $i; done", "$PYTHON rows.py $(seq $N)",
         "$PYTHON -c 'import pandas'", 3),

    Pair("curl fetches its input each time", "network_wait",
         "for i in $(seq $N); do curl -s $URL | gzip >out; done",
         "curl -so kept $URL; for i in $(seq $N); do gzip <kept >out; done", "curl -V", 3),
    Pair("Python's urllib does so", "network_wait", "$PYTHON fetch.py $URL $N again",
         "$PYTHON fetch.py $URL $N once", size=4),
    Pair("wget does so", "network_wait",
         "for i in $(seq $N); do wget -qO kept $URL; xz -0 <kept >out; done",
         "wget -qO kept $URL; for i in $(seq $N); do xz -0 <kept >out; done", "wget -V", 3)]

ASIDE = [
    Pair("Fortran, a flush for each number", "small_io", "./orbit $N flush", "./orbit $N",
         "test -e orbit", 2_000_000),
    Pair("rsync copies small files", "many_files", f"{EACH} rsync -a small/ x; rm -r x; done",
         f"{EACH} echo small.tar; done | xargs cat >out; rsync -a out x; rm x", "rsync -V", 8),
    Pair("Ruby, fdatasync for each record", "sync_wait", "ruby checkpoint.rb $N 1",
         "ruby checkpoint.rb $N 500000", "ruby -v", 10_000),
    Pair("Node, a tight heap", "garbage_collection", "node --max-old-space-size=72 index.js $N",
         "node --max-old-space-size=2000 index.js $N", "node -v", 2_000_000),
    Pair("tar with gzip", "bottleneck", "tar czf out --hard-dereference $(yes reads.fa | head -$N)",
         "tar cf out -I 'pigz -p 2' --hard-dereference $(yes reads.fa | head -$N)",
         "pigz -V", 10, 2),
    Pair("R with mgcv, once for each input", "slow_start", f"{EACH} Rscript fit.R $i; done",
         "Rscript fit.R $(seq $N)", "Rscript -e 'library(mgcv)'", 3),
    Pair("Node, a write for each line", "small_io", "node log.js $N 1", "node log.js $N 10000",
         "node -v", 1_500_000),
    Pair("unzip unpacks a package", "many_files",
         f"{EACH} unzip -qd x small.zip; grep -rc 7 x | wc; rm -r x; done",
         f"{EACH} unzip -p small.zip; done | grep -c 7", "unzip -v", 8),
    Pair("Perl calls basename for each name", "kernel_time",
         "perl -e 'print `basename /data/$_.fa .fa` for 1..shift' $N >out",
         "perl -MFile::Basename -e 'print basename(qq(/data/$_.fa), q(.fa)) for 1..shift' $N >out",
         "perl -v", 3000),
    Pair("awk feeds zstd on one thread", "bottleneck",
         f"{READS} | awk 'NR % 2 == 0 {{ print NR, $0 }}' | zstd -6 -T1 >out",
         f"{READS} | awk 'NR % 2 == 0 {{ print NR, $0 }}' | zstd -6 -T2 >out",
         "zstd -V", 50, 2),
    Pair("minimap2, then samtools on one thread", "serial_phase",
         f"{ALIGN}; samtools sort -l 9 -o out.bam out",
         f"{ALIGN}; samtools sort -l 9 -@ 2 -o out.bam out",
         "minimap2 -V && samtools version", 3, 2),
    Pair("R downloads its input each time", "network_wait", "Rscript fetch.R $URL $N again",
         "Rscript fetch.R $URL $N once", "Rscript --version", 4)]
