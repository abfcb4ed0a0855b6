"""The exact verifier: branch and bound over word choices. `proofs` checks the trees it finds."""
