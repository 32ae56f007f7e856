"""Usage: compare_test.py LAMMPS PLUGIN_FOLDER, in tests/data. The peer is a script that prints a log."""

import json
import os
import shlex
import subprocess
import sys
import unittest

LAMMPS, PLUGIN = sys.argv[1:]


def compare(model, *options):
    command = [sys.executable, "../../tools/compare.py", model, "--data", "damaged/water.lmp", "--steps", "2"]
    command += ["--lmp", shlex.quote(LAMMPS), "--json", *options]
    return subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "LAMMPS_PLUGIN_PATH": PLUGIN}
    )


def peer_with(energy):
    log = f"ENERGY {energy}\n" + "Loop time of 0.384 on 1 procs for 2 steps with 192 atoms\n" * 3
    return shlex.join([sys.executable, "-c", f"print({log!r})"])


class Compare(unittest.TestCase):
    def test_tells_equal_energies_from_different_ones(self):
        different = compare("damaged/intact.pb", "--peer", peer_with(0))
        self.assertEqual(different.returncode, 3, different.stderr)
        result = json.loads(different.stdout)
        self.assertAlmostEqual(result["DeePMD-kit"]["microseconds_per_atom_step"], 1000)
        same = compare(
            "damaged/intact.pb", "--copies", "2", "--peer", peer_with(result["dptab"]["energy_per_atom"])
        )
        self.assertEqual(same.returncode, 0, same.stdout)

    def test_refuses_to_compare_dptab_with_itself(self):
        self.assertIn("ran dptab", compare("damaged/intact.pb", "--peer", shlex.quote(LAMMPS)).stderr)

    def test_shows_why_a_run_failed(self):
        failed = compare("damaged/few-rows.pb")
        self.assertEqual(failed.returncode, 1)
        self.assertIn("10 rows", failed.stderr)


unittest.main(argv=sys.argv[:1])
