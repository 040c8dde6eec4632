"""The raw codes of the sets, against the tables in libpfm4 and in perf. A row is checked against
each of the two that knows its CPU; LD_LIBRARY_PATH can name a newer libpfm4, which knows more."""
import ctypes
import functools
import operator
import re
import shutil
from pathlib import Path

import pytest

PMUS = {"Intel Skylake": ["skx", "clx"], "Intel Ice Lake": ["icx"],
        "Intel Sapphire": ["spr", "emr", "gnr"], "AMD Zen 2": ["amd64_fam17h_zen2"],
        "AMD Zen 3": ["amd64_fam19h_zen3"], "AMD Zen 4": ["amd64_fam19h_zen4"],
        "AMD Zen 5": ["amd64_fam1ah_zen5"], "Arm Neoverse N1": ["arm_n1"],
        "Arm Neoverse V1": ["arm_v1"], "Arm Neoverse N2": ["arm_n2"],
        "Arm Neoverse V2": ["arm_v2"], "Fujitsu": ["arm_a64fx"]}
FP = "fp_arith_inst_retired."
# Where a source spells an event otherwise: its spellings, with + between masks that are combined.
SPELLINGS = {
    FP + "scalar": [f"{FP}scalar_single+{FP}scalar_double"],
    FP + "4_flops": [f"{FP}128b_packed_single+{FP}256b_packed_double"],
    FP + "8_flops": [f"{FP}256b_packed_single+{FP}512b_packed_double"],
    "uops_retired.slots": ["uops_retired.retire_slots"],
    "idq_uops_not_delivered.core": ["idq_bubbles.core"],
    "fp_ret_sse_avx_ops.all": ["+".join(f"{event}.{kind}_flops"
                                        for kind in ("add_sub", "mult", "div", "mac"))
                               for event in ("retired_sse_avx_flops", "fp_ret_sse_avx_ops")],
    **{f"fp_ops_retired_by_type.{kind}_{what}": [f"retired_fp_ops_by_type.{kind}_{what}"]
       for kind in ("scalar", "vector") for what in ("add", "sub", "mul", "mac")},
    "cpu_clk_unhalted.ref_xclk": ["cpu_clk_thread_unhalted.ref_xclk"],
    "cpu_clk_unhalted.one_thread_active": ["cpu_clk_thread_unhalted.one_thread_active"],
    "de_no_dispatch_per_slot.no_ops_from_frontend": ["dispatch_stalls_1.fe_no_ops"],
    "de_no_dispatch_per_slot.backend_stalls": ["dispatch_stalls_1.be_stalls"],
    "de_no_dispatch_per_slot.smt_contention": ["dispatch_stalls_1.smt_contention"],
    "de_src_op_disp.all": ["ops_source_dispatched_from_decoder.decoder.opcache.loop_buffer"],
    "ex_ret_ops": ["retired_ops"],
    "ex_no_retire.load_not_complete": ["cycles_no_retire.not_complete_missing_load"],
    **{f"{ours}.dram": [f"{event}.ls_mabresp_lcl_dram+{event}.ls_mabresp_rmt_dram"
                        for event in (ours, theirs)]
       for ours, theirs in [("ls_refills_from_sys", "data_cache_refills_from_system"),
                            ("ls_hw_pf_dc_fill", "hardware_prefetch_data_cache_fills")]},
    "ls_any_fills_from_sys.dram_io_all": [
        "any_data_cache_fills_from_system.mem_io_lcl.mem_io_rmt",
        "any_data_cache_fills_from_system.dram_io_near.dram_io_far",
        "ls_any_fills_from_sys.mem_io_local+ls_any_fills_from_sys.mem_io_remote"],
    "l2_fill_rsp_src.dram_io": ["l2_fill_response_src.dram_io_near.dram_io_far"],
}
# libpfm4 drops these events' number, 0xa4; and it lacks three of Zen 5's.
WRONG_IN_LIBPFM = re.compile(r".* topdown\.(backend_bound|bad_spec)_slots|"
                             r".*zen5 (de_src_op_disp|ex_no_retire|l2_fill_rsp_src)")
X86_CONTROL_BITS = 0x530000
ARM_EVENT_BITS = 0xffff


@pytest.fixture
def rows(user):
    """Each CPU's events, as `--list-events` shows them."""
    rows = {}
    for name in "flops", "stalls", "memory":
        for part in user.run("timem", "--list-events", name).stdout.split("\n\n"):
            rows.setdefault(part.split("\n")[0], {}).update(
                (event, int(code, 16))
                for code, event in re.findall(r" r(\w+) +([\w.]+)$", part, re.M))
    assert all(row.startswith((*PMUS, "Any other")) for row in rows)
    return rows


def codes_of(event, look_up):
    """`look_up` gives the set of codes that a source has for a name."""
    for spelling in event, *SPELLINGS.get(event, []):
        parts = [look_up(part) for part in spelling.split("+")]
        if len(parts) == 1:
            yield from parts[0]
        elif all(parts):
            yield functools.reduce(operator.or_, map(min, parts))


def test_against_libpfm(rows, monkeypatch):
    monkeypatch.setenv("LIBPFM_ENCODE_INACTIVE", "1")
    try:
        pfm = ctypes.CDLL("libpfm.so.4")
    except OSError:
        pytest.skip("built without libpfm4")
    assert pfm.pfm_initialize() == 0

    def encode(pmu, name):
        codes, count = (ctypes.c_uint64 * 4)(), ctypes.c_int(4)
        status = pfm.pfm_get_event_encoding(f"{pmu}::{name.replace('.', ':')}".encode(), 9, None,
                                            None, ctypes.byref(ctypes.pointer(codes)),
                                            ctypes.byref(count))
        mask = ARM_EVENT_BITS if pmu.startswith("arm") else ~X86_CONTROL_BITS
        return {codes[0] & mask} if status == 0 else set()

    known = [(pmu, events) for row, events in rows.items()
             for start, pmus in PMUS.items() if row.startswith(start) for pmu in pmus
             if any(encode(pmu, name) for name in ("inst_retired.any_p", "retired_instructions",
                                                   "inst_retired"))]
    print("checked:", *(pmu for pmu, _ in known))
    assert len(known) >= 3 and all(events for _, events in known)
    assert [(pmu, event) for pmu, events in known for event, code in events.items()
            if code not in codes_of(event, functools.partial(encode, pmu))
            and not WRONG_IN_LIBPFM.match(f"{pmu} {event}")] == []


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_against_perf(rows):
    """perf lists events only where there is a PMU, so its tables are read from the program. They
    are those of all CPUs together."""
    program = Path(shutil.which("perf")).read_bytes()

    @functools.cache
    def look_up(name):
        codes = set()
        pattern = b"\0" + re.escape(name.encode()) + rb"\0+(?:[^\0]+\0+){1,3}?(event=[^\0]*)"
        for terms in re.findall(pattern, program):
            term = {key.decode(): int(value, 0)
                    for key, value in re.findall(rb"(\w+)=(\w+)", terms)}
            codes.add(term["event"] & 0xff | term["event"] >> 8 << 32 | term.get("umask", 0) << 8
                      | term.get("cmask", 0) << 24)
        return codes

    if b"\0topdown.bad_spec_slots\0" not in program:
        pytest.skip("this perf has no tables of recent x86 CPUs")
    assert [(row, event) for row, events in rows.items() for event, code in events.items()
            if row.startswith(("Intel", "AMD Zen 2", "AMD Zen 3"))
            and code not in codes_of(event, look_up)] == []
