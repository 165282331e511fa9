"""Run one training step of a network on the emulated cluster, and print what each layer took."""

import argparse

import torch
from models import MODELS

import pulp_sim

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", choices=MODELS)
parser.add_argument("--plot", help="a picture to write")
options = parser.parse_args()

torch.manual_seed(0)
make, shape = MODELS[options.model]
net = pulp_sim.emulate(make(), strict=True)
optimiser = torch.optim.SGD(net.parameters(), lr=0.01)

net(torch.randn(1, *shape)).square().mean().backward()
optimiser.step()

report = net.report()
print(report)
if options.plot:
    report.plot(options.plot)
report.assert_ok()
