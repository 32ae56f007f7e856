#!/usr/bin/env python3
"""Times dptab in LAMMPS, and DeePMD-kit's LAMMPS beside it, and checks that both get the same energy.

Exit codes: 0 success, 1 a run failed, 2 bad usage, 3 the energies differ.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

# Constant-energy MD, timed after a warm-up. The energy is that of the starting positions.
SCRIPT = """\
units metal
atom_style {atom_style}
atom_modify map yes
read_data "{data}"
{masses}
replicate {copies} {copies} {copies}
pair_style {style} {models} {options}
pair_coeff * * {elements}
neighbor 2.0 bin
neigh_modify every 10 delay 0 check yes
velocity all create 300 1 loop geom
fix md all nve
timestep 0.0005
run 0 post no
print "ENERGY $(pe/atoms:%.15g)"
run 3 post no
run {steps} post no
"""


class RunError(Exception):
    pass


@dataclass
class Timing:
    atoms: int
    microseconds_per_atom_step: float
    energy_per_atom: float


def link(target: Path, folder: Path, name: str) -> Path:
    """A plain name for a file, so that LAMMPS finds no quote or variable in it."""
    path = folder / (name + re.sub(r"[^.\w]", "", target.suffix))
    path.symlink_to(target.resolve())
    return path


def write_script(
    args: argparse.Namespace, folder: Path, style: str, models: list[Path], options: str
) -> Path:
    data = args.data.read_text(errors="replace")
    atom_style = re.search(r"^\s*Atoms[ \t]*#[ \t]*(\w+)", data, re.MULTILINE)
    if len(models) > 1:
        options = f'out_file "{folder / "deviation"}" {options}'
    script = folder / "in.lammps"
    script.write_text(
        SCRIPT.format(
            atom_style=atom_style[1] if atom_style else "atomic",
            data=link(args.data, folder, "data"),
            masses="" if re.search(r"^\s*Masses", data, re.MULTILINE) else "mass * 30",
            copies=args.copies,
            style=style,
            models=" ".join(f'"{link(model, folder, f"model{i}")}"' for i, model in enumerate(models)),
            options=options,
            elements=args.elements.replace(",", " "),
            steps=args.steps,
        )
    )
    return script


def run(args: argparse.Namespace, ours: bool) -> Timing:
    command = args.lmp if ours else args.peer
    environment = dict(os.environ)
    if ours and args.plugin:
        environment["LAMMPS_PLUGIN_PATH"] = str(args.plugin.resolve())
    print(f"Running {command}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        if ours:
            script = write_script(
                args, Path(folder), "deepmd/tab", args.models, f"{args.options} {args.tab_options}"
            )
        else:
            script = write_script(args, Path(folder), "deepmd", args.peer_model or args.models, args.options)
        done = subprocess.run(
            [*shlex.split(command), "-in", str(script), "-log", "none", "-nocite"],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            check=False,
        )
    energy = re.search(r"^ENERGY (\S+)", done.stdout, re.MULTILINE)
    loops = re.findall(r"^Loop time of (\S+) .* with (\d+) atoms", done.stdout, re.MULTILINE)
    if done.returncode != 0 or not energy or len(loops) != 3:
        raise RunError(f"`{command}` failed. Its output ended:\n" + "\n".join(done.stdout.splitlines()[-15:]))
    if not ours and "deepmd/tab" in done.stdout:
        raise RunError(
            f"`{command}` ran dptab, not DeePMD-kit. Set LAMMPS_PLUGIN_PATH to DeePMD-kit's plugin"
        )
    seconds, atoms = float(loops[-1][0]), int(loops[-1][1])
    return Timing(atoms, 1e6 * seconds / atoms / args.steps, float(energy[1]))


def existing(word: str) -> Path:
    if not Path(word).exists():
        raise argparse.ArgumentTypeError(f"{word} does not exist")
    return Path(word)


def count(word: str) -> int:
    if int(word) < 1:
        raise argparse.ArgumentTypeError(f"found {word}, expected 1 or more")
    return int(word)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="+", type=existing, metavar="MODEL", help="a model file, or several for an ensemble")
    add("--data", required=True, type=existing, help="a LAMMPS data file in metal units")
    add("--copies", type=count, default=1, help="replicate it this many times along each side")
    add("--steps", type=count, default=50, help="timed steps (default 50)")
    add("--elements", default="", metavar="A,B,..", help="the element of each atom type")
    add("--lmp", default="lmp", metavar="COMMAND", help="runs LAMMPS for dptab, as 'mpirun -np 2 lmp'")
    add(
        "--plugin",
        type=existing,
        metavar="FOLDER",
        help="holds dptabplugin.so, if LAMMPS does not load it anyway",
    )
    add("--peer", metavar="COMMAND", help="runs LAMMPS with DeePMD-kit")
    add(
        "--peer-model",
        type=existing,
        nargs="+",
        metavar="MODEL",
        help="its own models, such as compressed ones",
    )
    add("--options", default="", help="pair_style keywords for both, as 'out_freq 10'")
    add("--tab-options", default="", help="keywords for dptab alone, as 'precision mixed'")
    add("--tolerance", type=float, default=1e-5, help="in eV per atom (default 1e-5)")
    add("--json", action="store_true", help="print the result as JSON")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    try:
        timings = {"dptab": run(args, ours=True)}
        if args.peer:
            timings["DeePMD-kit"] = run(args, ours=False)
    except (RunError, OSError, ValueError) as error:
        print(f"compare.py: {error}", file=sys.stderr)
        return 1

    result: dict[str, object] = {name: asdict(timing) for name, timing in timings.items()}
    lines = [
        f"{name:<11}{t.microseconds_per_atom_step:9.2f} us/atom-step, {t.atoms} atoms, "
        f"{t.energy_per_atom:.9f} eV/atom"
        for name, t in timings.items()
    ]
    same = True
    if args.peer:
        ours, peer = timings.values()
        speedup = peer.microseconds_per_atom_step / ours.microseconds_per_atom_step
        difference = abs(peer.energy_per_atom - ours.energy_per_atom)
        same = difference <= args.tolerance
        result |= {"speedup": speedup, "energy_difference": difference, "same_energy": same}
        verdict = "agree to" if same else "DIFFER by"
        lines.append(f"speedup {speedup:.1f}; the energies {verdict} {difference:.1e} eV/atom")
    print(json.dumps(result, indent=2) if args.json else "\n".join(lines))
    return 0 if same else 3


if __name__ == "__main__":
    sys.exit(main())
