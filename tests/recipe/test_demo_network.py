import json

import pytest


@pytest.mark.slow
def test_the_tiny_network_goes_through_every_stage(checkout, kae):
    checkout.run("--acoustic", "net")
    folder = checkout.root / "exp/demo/net"
    assert json.loads((folder / "score/score.json").read_text())["frame"]["macro"]["f1"] > 0.3
    assert json.loads(kae("info", "--model", folder / "model", "--json")[1])["acoustic"] == "net"
