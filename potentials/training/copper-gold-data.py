"""Writes the data of copper-gold.yaml: fcc cells of 32 atoms, model-labelled with ASE's EMT."""

from pathlib import Path

import numpy as np
from ase import Atoms
from ase.build import bulk
from ase.calculators.emt import EMT

COPPER, GOLD = 3.59, 4.06  # EMT's lattice constants, in angstrom
ATOMS = 32


def random_alloy(gold: int, random: np.random.Generator) -> Atoms:
    """Strained and rattled; one cell in five enough so to teach the repulsion that keeps a run stable."""
    atoms = bulk("Cu", a=1, cubic=True).repeat(2)
    atoms.symbols[random.choice(ATOMS, gold, replace=False)] = "Au"
    atoms = atoms[atoms.numbers.argsort()]
    harsh = random.random() < 0.2
    lattice = COPPER + (GOLD - COPPER) * gold / ATOMS
    scale = random.uniform(0.95, 1.07) if harsh else random.normal(1.005, 0.012)
    strain = np.eye(3) + random.normal(0, 0.012, (3, 3))
    atoms.set_cell(scale * lattice * atoms.cell @ strain, scale_atoms=True)
    while True:
        shaken = atoms.copy()
        shaken.rattle(random.uniform(0.02, 0.25 if harsh else 0.15), rng=random)
        if np.min(shaken.get_all_distances(mic=True) + lattice * np.eye(ATOMS)) > 0.51 * lattice:
            shaken.calc = EMT()
            return shaken


def write(folder: Path, frames: list[Atoms]) -> None:
    """In DeePMD-kit's NumPy layout."""
    (folder / "set.000").mkdir(parents=True, exist_ok=True)
    (folder / "type_map.raw").write_text("Cu\nAu\n")
    np.savetxt(folder / "type.raw", frames[0].symbols == "Au", fmt="%d")
    arrays = {
        "box": [atoms.cell.array for atoms in frames],
        "coord": [atoms.positions for atoms in frames],
        "energy": [atoms.get_potential_energy() for atoms in frames],
        "force": [atoms.get_forces() for atoms in frames],
        "virial": [-atoms.get_volume() * atoms.get_stress(voigt=False) for atoms in frames],
    }
    for name, values in arrays.items():
        np.save(folder / "set.000" / name, np.reshape(values, (len(frames), -1)))


if __name__ == "__main__":
    generator = np.random.default_rng(1)
    for part, count in (("train", 80), ("test", 10)):
        for gold in range(0, ATOMS + 1, 4):
            write(
                Path("copper-gold", part, f"Au{gold}"), [random_alloy(gold, generator) for _ in range(count)]
            )
