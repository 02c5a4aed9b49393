"""How much grip does a car lose when it brakes and swerves again and again?

An invented tire that loses grip as it warms is put on the two-track model, with its treads'
temperatures as states. Every ten seconds the car brakes hard, swerves, and speeds up again.
Writes grip_fade.png and grip_fade.csv to experiments/out/.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
ROUNDS, SECONDS, DT, SPEED, CELSIUS = 8, 10.0, 0.02, 30.0, 273.15
TERMS = {
    "TEMP_MUX1": -0.004,
    "TEMP_MUX2": -5e-5,
    "TEMP_KX1": -0.004,
    "TEMP_KX2": 2e-5,
    "TEMP_MUY1": -0.005,
    "TEMP_MUY2": -6e-5,
    "TEMP_KY1": -0.002,
    "TEMP_FZY1": 0.003,
    "TEMP_TRAIL1": -0.003,
    "TEMP_TRAIL2": 1e-5,
}
HEATING = {
    "HEAT_GAIN": 1e-3,
    "HEAT_LOAD": -0.1,
    "HEAT_SURFACE": 0.7,
    "HEAT_BULK": 0.08,
    "HEAT_COOLING": 0.02,
    "HEAT_REST": CELSIUS + 45,
}
TIRE = mfjax.example_tire().replace(
    TEMP_REF=CELSIUS + 60,
    **dict.fromkeys(("TEMP_X_LOW", "TEMP_Y_LOW", "TESTED_TEMPERATURE_LOW"), CELSIUS + 30),
    **dict.fromkeys(("TEMP_X_HIGH", "TEMP_Y_HIGH", "TESTED_TEMPERATURE_HIGH"), CELSIUS + 100),
    **TERMS,
    **HEATING,
)


def driver(time: jax.Array, state: vehicle.State) -> vehicle.Controls:
    t = time % SECONDS
    brakes, swerves = (t > 0.5) & (t < 1.5), (t > 1.5) & (t < 4.5)
    return vehicle.Controls(
        steer=swerves * 0.13 * jnp.sin(2 * jnp.pi * (t - 1.5) / 3),
        brake=brakes * 16000.0,
        drive=(t > 5) * jnp.clip(2000 * (SPEED - state.vx), 0, 1800),
    )


def drive(model: vehicle.TwoTrack) -> vehicle.Signals:
    options = {"duration": ROUNDS * SECONDS, "dt": DT, "substeps": 10, "anti_lock": True}
    return vehicle.simulate(model, model.init(SPEED), driver, **options)


def main() -> None:
    warming = drive(vehicle.TwoTrack(TIRE, heating=True))
    steady = drive(vehicle.TwoTrack(TIRE.at_temperature(TIRE.HEAT_REST)))

    def by_round(signal: jax.Array) -> np.ndarray:
        return np.asarray(signal, float)[:-1].reshape(ROUNDS, -1)

    braking = slice(round(0.8 / DT), round(1.4 / DT))
    table = pd.DataFrame({"round": np.arange(1, ROUNDS + 1)})
    table["hottest tread [°C]"] = by_round(warming.temperature.max(axis=1)).max(axis=1) - CELSIUS
    for name, run in (("", warming), (" without heating", steady)):
        table[f"braking{name} [m/s²]"] = -by_round(run.ax)[:, braking].mean(axis=1)
        table[f"cornering{name} [m/s²]"] = np.abs(by_round(run.ay)).max(axis=1)

    figure = Figure(figsize=(11, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(3, 2))
    for wheel, name in ((0, "front left"), (2, "rear left")):
        (line,) = left.plot(warming.time, warming.temperature[:, wheel] - CELSIUS, label=name)
        bulk = warming.bulk_temperature[:, wheel] - CELSIUS
        left.plot(warming.time, bulk, "--", color=line.get_color(), label=f"{name}, bulk")
    left.set(xlabel="Time [s]", ylabel="Tread temperature [°C]")
    left.legend(ncols=2)
    for name in ("braking", "cornering"):
        (line,) = right.plot(table["round"], table[f"{name} [m/s²]"], "o-", label=name)
        plain = table[f"{name} without heating [m/s²]"]
        right.plot(table["round"], plain, ":", color=line.get_color(), label=f"{name}, no heating")
    right.set(xlabel="Round", ylabel="Acceleration [m/s²]")
    right.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "grip_fade.png", dpi=120)
    table.to_csv(OUT / "grip_fade.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
