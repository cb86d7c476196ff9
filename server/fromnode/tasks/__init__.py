"""The pure functions that `Capped.run` takes. Its process imports a function's whole module, so each stays small."""
