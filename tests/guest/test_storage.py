"""A throttled disk, a real NFS server that then dies, and a bond."""
import json

from harness import MIB
from machine import SLOW, wait_until


def summarize(guest):
    summary = json.loads(guest.run("timem-report", "summary", "--json", "run.jsonl").stdout)
    return summary, {each["id"]: each for each in summary["findings"]}


def test_a_throttled_disk_makes_the_job_io_bound_and_its_file_is_named(guest, disk):
    guest.run("sh", "-c", f"""echo $$ >{SLOW}/cgroup.procs
        exec timem -o run.jsonl dd if=/dev/zero of=/disk/big bs=256K count=40 oflag=direct""",
              privileged=True)
    summary, found = summarize(guest)
    assert "/disk/big on /disk (ext4)" in found["io_bound"]["text"]
    assert found["io_bound"]["evidence"]["storage_wait_ns"] > 0.7 * summary["totals"]["t_ns"]
    assert 4 * MIB < summary["open_files"][0]["written_bytes"] <= 10 * MIB
    assert not set(found) & {"stalled", "idle", "small_io", "sync_wait"}


def test_nfs_gives_its_counts_and_its_death_holds_up_nothing(guest, nfs):
    guest.write("job", """exec 3>&1 >/nfs/out
        head -c 2M /dev/zero
        until grep -q open_file run.jsonl; do sleep 0.2; done
        head -c 4M /dev/zero
        sync /nfs/out
        echo written >&3
        until [ -e dead ]; do sleep 0.2; done
        exec dd if=/dev/zero bs=1M count=2 conv=fsync""")
    job = guest.start("timem", "-o", "run.jsonl", "timeout", "-s", "KILL", 100, "sh", "job")
    wait_until(lambda: "written" in job.stdout())
    guest.shell("rpc.nfsd 0")
    guest.write("dead", "")

    before = len(guest.recording().samples)
    wait_until(lambda: len(guest.recording().samples) > before + 15)
    assert guest.shell("ps -o stat= -C dd").startswith("D")
    guest.shell(f"kill -KILL {guest.recording().header['pid']}")
    job.finish(128 + 9)
    summary, _ = summarize(guest)
    print(guest.run("timem-report", "summary", "--all", "run.jsonl").stdout)
    assert summary["open_files"][0].items() >= dict(path="/nfs/out", mount="/nfs").items()
    server, = summary["file_servers"]
    assert (server["mount"], server["mount_type"], server["host"]) == ("/nfs", "nfs4", "node")
    assert 4 * MIB <= server["written_bytes"] <= 6 * MIB and server["read_bytes"] == 0
    assert server["writes"] > 0 and server["write_ns"] > 0


def test_a_bond_counts_once(guest, disk):
    guest.shell("""
        [ -e /sys/class/net/dummy0 ] || busybox ip link add dummy0 type dummy
        [ -e /sys/class/net/bond0 ] || echo +bond0 >/sys/class/net/bonding_masters
        echo +dummy0 >/sys/class/net/bond0/bonding/slaves
        busybox ip link set bond0 arp off up
        busybox ip address add 192.0.2.1/24 dev bond0""")
    run = guest.record("--network-stats", "bash", "-c", """for i in {1..100}; do
        printf %1000s >/dev/udp/192.0.2.2/9; printf %1000s >/dev/udp/127.0.0.1/9; done""")
    assert run.header["network"]["interfaces"] == ["dummy0"]
    assert 100_000 < run.totals["network_transmit_bytes"] < 120_000
