"""A made-up recording with columns that no timem knows."""
from synthetic import Run

FAN = {"name": "acc0_fan_turns", "unit": "turns", "kind": "counter", "scope": "device",
       "metric": "acc_fan_turns", "instance": "acc0", "help": "Turns of the fan"}
HEAT = {"name": "inlet_temperature", "unit": "celsius", "kind": "gauge", "scope": "node",
        "help": "Air at the inlet"}
ENERGY = {"name": "rack_energy_uj", "unit": "microjoules", "kind": "counter", "scope": "node"}
LOCKS = {"name": "locks", "unit": "count", "kind": "counter"}
NOVEL = [FAN, HEAT, ENERGY, LOCKS]
TOTALS = {"acc0_fan_turns": 4000, "inlet_temperature": 24, "rack_energy_uj": 1200 * 10**6,
          "locks": 40}


def novel(rank=0, size=1, host="node", scale=1, columns=NOVEL, quality=None, **header):
    """Four seconds, in two phases. The temperature peaks at 2 s."""
    functions = [lambda t: scale * 1000 * min(t, 4), lambda t: scale * (24 - 5 * abs(t - 2)),
                 lambda t: scale * 300 * 10**6 * min(t, 4), lambda t: scale * 10 * min(t, 4)]
    run = Run(job={"id": "7", "rank": rank, "size": size, "launcher": "slurm"},
              counters={"PAPI_TOT_INS": lambda t: 500 * min(t, 4)},
              **{column["name"]: function for column, function in zip(columns, functions)})
    run.records[0]["metrics"][-len(columns):] = columns
    run.records[0].update(host=host, **header)
    run.mark("warm").tick(1).mark("solve").tick(4).end()
    if HEAT in columns:
        run.records[-1]["totals"]["inlet_temperature"] = scale * 24
    for name, reasons in (quality or {}).items():
        run.records[-1]["quality"][name] = reasons
    return run
