"""Compile a gate table to plane rotations of one real vector, the only operation that the state-vector kernel has.

1. CNOT, CZ and Pauli gates are commuted to the end of the circuit, where they only change which Z products are read.
   They cost nothing at run time, and each rotation becomes exp(-i angle P / 2) for some Pauli string P.
2. Real and imaginary parts are told apart by one more index bit, on which multiplying by i acts as XZ. Then -iP is
   +-X^x Z^z for bit masks x and z: real and antisymmetric, so the gate rotates each pair of entries (n, n ^ x).
3. The state starts at entry 0, so it never leaves the span of the masks x met so far. Entries are renumbered in that
   basis. Early gates touch few entries, and a circuit with real amplitudes never pays for imaginary parts.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from qharbor.sim.circuits.gates import ROTATIONS, GateTable, Term


class Program(NamedTuple):
    """What the kernel runs. Rotation r has `pairs[r]` pairs (n, n ^ flips[r]).

    The first has n = 0, and pair k follows from pair k - 1 by `n ^= steps[r, trailing zeros of k]`.
    """

    size: int  # entries of the state
    pairs: np.ndarray  # (rotations,)
    flips: np.ndarray  # (rotations,)
    steps: np.ndarray  # (rotations, bits)
    terms: np.ndarray  # (terms, 3): rotation, weight, noise; the index one past the end stands for an absent factor
    coefficients: np.ndarray  # (terms,): they sum to the angle of the plane rotation, +-half the gate's
    masks: np.ndarray  # (observables,): entry n has the eigenvalue sign * (-1)^popcount(n & mask)
    signs: np.ndarray  # (observables,)


class _Pauli(NamedTuple):
    """i^phase X^x Z^z."""

    phase: int
    x: int
    z: int

    def times(self, other: "_Pauli") -> "_Pauli":
        phase = self.phase + other.phase + 2 * (self.z & other.x).bit_count()
        return _Pauli(phase % 4, self.x ^ other.x, self.z ^ other.z)


_ONE, _I, _MINUS_ONE, _MINUS_I = (_Pauli(phase, 0, 0) for phase in range(4))


class _Frame:
    """C^-1 P C for each wire's X and Z, where C is the product of the fixed gates so far."""

    def __init__(self, qubits: int) -> None:
        self.x = [_Pauli(0, 1 << wire, 0) for wire in range(qubits)]
        self.z = [_Pauli(0, 0, 1 << wire) for wire in range(qubits)]

    def absorb(self, name: str, wires: Sequence[int]) -> None:
        x = self.x
        z = self.z
        first = wires[0]
        last = wires[-1]
        if name == "CNOT":
            x[first] = x[first].times(x[last])
            z[last] = z[first].times(z[last])
        if name == "CZ":
            x[first], x[last] = x[first].times(z[last]), x[last].times(z[first])
        if name in ("PauliX", "PauliY"):
            z[first] = z[first].times(_MINUS_ONE)
        if name in ("PauliZ", "PauliY"):
            x[first] = x[first].times(_MINUS_ONE)

    def image(self, letters: str, wires: Sequence[int]) -> _Pauli:
        factors = []
        for letter, wire in zip(letters, wires, strict=True):
            factors += {"X": [self.x[wire]], "Y": [_I, self.x[wire], self.z[wire]], "Z": [self.z[wire]]}[letter]
        return reduce(_Pauli.times, factors, _ONE)


class _Span:
    """A growing basis of bit masks, under exclusive or."""

    def __init__(self) -> None:
        self.basis: list[int] = []

    def add(self, mask: int) -> int:
        """The coordinates of `mask`, after growing the basis to hold it."""
        coordinates = 0
        for bit, vector in enumerate(self.basis):
            if mask ^ vector < mask:  # no later basis vector has this one's leading bit
                mask, coordinates = mask ^ vector, coordinates | 1 << bit
        if mask:
            coordinates |= 1 << len(self.basis)
            self.basis.append(mask)
        return coordinates

    def parity_mask(self, mask: int) -> int:
        """The mask on coordinates that has the same parity as `mask` has on the original indices."""
        return sum(((mask & vector).bit_count() & 1) << bit for bit, vector in enumerate(self.basis))


def _generators(table: GateTable, frame: _Frame) -> Iterator[tuple[_Pauli, tuple[Term, ...]]]:
    """-iP as a real operator, and the angle, of each rotation."""
    imaginary = 1 << table.qubits
    for name, wires, angle in table.gates:
        if name == "Hadamard":
            frame.absorb("PauliZ", wires)
            name, angle = "RY", (Term(math.pi / 2),)
        if name in ROTATIONS:
            phase, x, z = frame.image(ROTATIONS[name], wires).times(_MINUS_I)
            yield _Pauli(phase - 1, x | imaginary, z | imaginary) if phase % 2 else _Pauli(phase, x, z), angle
        else:
            frame.absorb(name, wires)


def _even_walk(mask: int, bits: int) -> list[int]:
    """The steps that visit every `bits`-bit number with an even parity under `mask`."""
    pivot = mask & -mask
    basis = [1 << bit | (pivot if mask >> bit & 1 else 0) for bit in range(bits) if 1 << bit != pivot]
    return [reduce(xor, basis[: count + 1]) for count in range(len(basis))]


def compile_table(table: GateTable, observables: Sequence[Sequence[int]]) -> Program:
    """The program that reads the product of Z over each observable's wires."""
    frame, span = _Frame(table.qubits), _Span()
    generators = list(_generators(table, frame))
    pairs, flips = np.zeros((2, len(generators)), np.int64)
    steps = np.zeros((len(generators), table.qubits + 1), np.int64)
    terms, coefficients = [], []
    for rotation, ((phase, x, z), angle) in enumerate(generators):
        flips[rotation] = span.add(x)
        walk = _even_walk(span.parity_mask(z), len(span.basis))
        pairs[rotation] = 1 << len(walk)
        steps[rotation, : len(walk)] = walk
        for coefficient, weight, noise in angle:
            terms.append((rotation, weight % (table.parameters + 1), noise % (table.noise_size + 1)))
            coefficients.append((1 - phase) * coefficient / 2)
    read = [frame.image("Z" * len(wires), wires) for wires in observables]
    return Program(
        size=1 << len(span.basis),
        pairs=pairs,
        flips=flips,
        steps=steps,
        terms=np.array(terms, np.int64).reshape(-1, 3),
        coefficients=np.array(coefficients, np.float32),
        masks=np.array([span.parity_mask(pauli.z) for pauli in read], np.int64),
        signs=np.array([1 - pauli.phase for pauli in read], np.float32),
    )
