"""Parameterised circuits as gate tables, and the batched state-vector engine that runs them."""
