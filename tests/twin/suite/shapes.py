"""Each file of inventories/shapes, on a model of its own machine."""
import functools

from model.twin import FOLDER

from .case import CASES, Case, start, test
from .report import Campaign, place

SHAPES = FOLDER.parent.parent / "inventories/shapes"
MODELS = {
    "BM.GPU.A100-v2.8": "oci-a100",
    "BM.GPU.B200.8": "oci-h200",
    "BM.GPU.B300.8": "oci-b300",
    "BM.GPU.B4.8": "oci-a100",
    "BM.GPU.GB200.4": "oci-gb200",
    "BM.GPU.H100.8": "oci-h100",
    "BM.GPU.H200.8": "oci-h200",
    "BM.GPU.MI300X.8": "oci-mi300x",
    "BM.GPU4.8": "oci-gpu4",
    "BM.Optimized3.36": "oci-optimized3",
    "Standard_ND96amsr_A100_v4": "azure-ndv4",
    "Standard_ND96asr_v4": "azure-ndv4",
    "Standard_ND96isr_H100_v5": "azure-ndv5",
    "Standard_ND96isr_H200_v5": "azure-ndv5",
}


@test()
def every_file_has_a_model():
    unmatched = {path.stem for path in SHAPES.glob("*.conf")} ^ MODELS.keys()
    assert not unmatched, f"these shapes lack a file or a model: {sorted(unmatched)}"


def healthy(shape):
    with start(MODELS[shape], 2) as twin:
        campaign = Campaign(twin, "--shape", shape)
        campaign.expect_healthy()
        others = sorted(campaign.tested() - {place(port) for port in campaign.used})
        campaign.require(not others, f"no job uses these ports, and they were tested: {others}")


def slow(shape):
    """Seven tenths of the healthy rate is above the default floor, and under every shape's."""
    with start(MODELS[shape], 2) as twin:
        twin.plant("slow", "all", "all", "70%")
        campaign = Campaign(twin, "--shape", shape, "--checks", "rdma")
        campaign.expect_status(1)
        campaign.expect_finding("fault", r"under the floor")


for name in MODELS:
    CASES.append(Case(f"shapes/{name}/healthy", functools.partial(healthy, name), quick=True))
    CASES.append(Case(f"shapes/{name}/slow", functools.partial(slow, name), quick=False))
