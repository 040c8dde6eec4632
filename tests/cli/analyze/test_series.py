"""Plots, traces and OTLP follow a recording's own columns, and agree on rates."""
import json
import random

from synthetic import HOSTILE, MIB, SECOND, Run
from plots import means, needs_html, picture, picture_of, plot, spans


def with_new_columns(gpus=2, unit="celsius", **options):
    rows = [{"name": f"gpu{n}_fan_percent", "metric": "gpu_fan_percent", "instance": f"gpu{n}",
             "unit": "percent", "kind": "gauge", "scope": "device", "help": "Fan speed"}
            for n in range(gpus)]
    rows += [{"name": "rack_energy_uj", "unit": "microjoules", "kind": "counter", "scope": "node",
              "help": "The rack's energy"},
             {"name": "inlet", "unit": unit, "kind": "gauge", "scope": "node"}]
    fans = {f"gpu{n}_fan_percent": lambda t, n=n: 10 + 5 * n for n in range(gpus)}
    run = Run(**fans, rack_energy_uj=lambda t: 2500e6 * t, inlet=lambda t: 21, **options)
    run.records[0]["metrics"][-len(rows):] = rows
    return run.tick(2).end()


def export(user, kind, *runs):
    paths = [user.write(f"{n}.jsonl", run.text()) for n, run in enumerate(runs)]
    return json.loads(user.run("timem-report", "export", "--format", kind, *paths).stdout)


def track(trace, name):
    return [(event["ts"] / 1e6, event["args"]["value"])
            for event in trace["traceEvents"] if event["ph"] == "C" and event["name"] == name]


def attributes(holder):
    return {each["key"]: next(iter(each["value"].values())) for each in holder["attributes"]}


@needs_html
def test_unknown_columns_are_drawn_in_their_units(user):
    drawn = picture(user, with_new_columns(gpus=3))
    assert [line["label"] for line in drawn["Fan speed"]["lines"]] == ["gpu0", "gpu1", "gpu2"]
    assert set(means(drawn["Fan speed"], line=2)) == {20}
    assert set(means(drawn["The rack's energy"])) == {2500}
    assert [drawn[title]["measure"]["unit"]
            for title in ("Fan speed", "The rack's energy", "inlet")] == ["%", "W", "celsius"]


@needs_html
def test_more_instances_than_colours_get_more_charts(user):
    panels = picture(user, with_new_columns(gpus=11), "--metrics", "gpu_fan_percent")["panels"]
    assert [[line["label"][3:] for line in panel["lines"]] for panel in panels] == [
        list("01234567"), ["8", "9", "10"]]


def test_the_terminal_offers_and_draws_unknown_columns(user):
    run = with_new_columns()
    assert "--metrics gpu_fan_percent,rack_energy_uj,inlet" in plot(user, run).stdout
    text = plot(user, run, "--metrics", "gpu_fan_percent,rack_energy_uj,inlet").stdout
    for part in ("Fan speed (%)", "*** gpu0  ooo gpu1", "highest 15%", "The rack's energy (kW)",
                 "highest 2.5 kW", "inlet (celsius)"):
        assert part in text
    assert "gpu1: Fan speed (%)" in plot(user, run, "--metrics", "gpu1").stdout
    assert "\x1b" not in plot(user, with_new_columns(unit=HOSTILE[::-1]), "--metrics", "all").stdout


@needs_html
def test_ranks_need_not_have_the_same_columns(user):
    paths = [user.write(f"{rank}.jsonl", with_new_columns(
        gpus=1 + rank, job={"id": "7", "rank": rank, "size": 2, "launcher": "slurm"}).text())
        for rank in range(2)]
    drawn = picture_of(user, *paths)
    assert set(means(drawn["gpu1: Fan speed, as each rank saw it"])) == {15}
    assert set(means(drawn["The rack's energy, as each rank saw it"])) == {2500}


def test_exports_take_unknown_columns(user):
    trace = export(user, "trace", with_new_columns())
    assert track(trace, "rack_energy (W)") == [(0, 2500), (2.001, 0)]
    assert track(trace, "gpu1_fan_percent") == [(0.2, 15)]
    resource, = export(user, "otlp", with_new_columns())["resourceMetrics"]
    metrics = {each["name"]: each for each in resource["scopeMetrics"][0]["metrics"]}
    assert [metrics[f"timem.{name}"]["unit"]
            for name in ("gpu1_fan_percent", "rack_energy_uj", "inlet")] == ["%", "uJ", "{celsius}"]
    assert attributes(metrics["timem.gpu1_fan_percent"]["gauge"]["dataPoints"][0]) == {
        "timem.scope": "device", "timem.instance": "gpu1"}


def test_each_rank_is_an_instance_of_its_service(user):
    runs = [Run(job={"id": "7", "rank": rank, "size": 3, "launcher": "slurm"}).tick(1).end()
            for rank in range(3)]
    assert [attributes(each["resource"])["service.instance.id"]
            for each in export(user, "otlp", *runs)["resourceMetrics"]] == [
        f"rank{rank}@node:1:1700000000000" for rank in range(3)]


def test_doubts_and_deaths_are_kept(user):
    run = Run(read_chars=lambda t: t * 9 * MIB).tick(2).end()
    run.records[-1]["exit"] = {"code": None, "signal": 11, "core_dumped": True}
    run.records[-1]["quality"].update(
        lower_bounds={"user_ns": "one left", "read_chars": "one left"},
        estimates={"rss_bytes": "a guess"})
    death = "killed by SIGSEGV, core dumped"
    text = plot(user, run).stdout
    for part in (death, "Lower bound for cpu, read_chars: one left.",
                 "Estimate for rss_bytes: a guess."):
        assert text.count(part) == 1
    instants = {event["name"]: event.get("args")
                for event in export(user, "trace", run)["traceEvents"] if event["ph"] == "i"}
    assert instants == {"lower bound": {"user_ns": "one left", "read_chars": "one left"},
                        "estimate": {"rss_bytes": "a guess"}, death: None}
    resource = attributes(export(user, "otlp", run)["resourceMetrics"][0]["resource"])
    assert resource["timem.lower_bound.user_ns"] == "one left"
    assert resource["timem.estimate.rss_bytes"] == "a guess"
    assert resource["timem.ending"] == death


@needs_html
def test_the_plot_and_the_trace_give_every_tick_the_same_rate(user):
    generator = random.Random(1)
    run = Run(user_ns=lambda t: t * t * SECOND)
    run.period = SECOND // 10
    for tick in range(1, 41):
        run.now = tick * run.period + generator.randrange(SECOND // 500)
        run.sample()
    drawn = spans(picture(user, run, "--metrics", "user_ns")["panels"][0])
    traced = track(export(user, "trace", run), "user (CPUs)")[:-1]
    assert len(drawn) == len(traced) == 40
    for (start, _, mean), (time, rate) in zip(drawn, traced):
        assert abs(start - time) < 1e-4 and abs(mean - rate) < 1e-4


def test_a_trace_says_where_a_rate_is_unknown(user):
    run = Run(read_chars=lambda t: None if 1 < t < 2 else 100 * t).tick(3)
    trace = export(user, "trace", run)
    assert track(trace, "read_chars per second") == [(0, 100), (1, 0), (2, 100), (3, 0)]
    assert [(event["ts"], event["args"]) for event in trace["traceEvents"]
            if event["name"] == "unknown, not 0"] == [(1e6, {"track": "read_chars per second"})]
