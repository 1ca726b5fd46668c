"""No GPU is needed: ONNX Runtime is made to claim CUDA while it runs on the CPU, and to fail as CUDA does."""

import onnxruntime as ort
import pytest

import mr2ct
import mr2ct_models
from mr2ct.core.errors import DeviceLostError
from mr2ct.synthesis import session
from mr2ct.synthesis.gpu import Gpu
from tests.models.cohorts import limb

SOUND = Gpu("NVIDIA T4", (7, 5), (13, 0))


@pytest.fixture
def cuda(monkeypatch):
    """Returns a function that sets the card, and the error that each run of the network raises, if any."""

    def install(failure=lambda nhwc, batch: None, gpu=SOUND):
        class Runtime(ort.InferenceSession):
            def __init__(self, graph, options, providers, **others):
                super().__init__(graph, options, providers=providers[-1:], **others)
                self.cuda_options = providers[0][1] if len(providers) > 1 else None

            def get_providers(self):
                return ["CUDAExecutionProvider"]

            def run(self, names, feed):
                if self.cuda_options and (message := failure(self.cuda_options["prefer_nhwc"] == "1", feed["mr"])):
                    raise RuntimeError(message)
                return super().run(names, feed)

        monkeypatch.setattr(ort, "InferenceSession", Runtime)
        monkeypatch.setattr(ort, "preload_dlls", lambda: None)
        monkeypatch.setattr(session, "find_gpu", lambda: gpu)

    return install


def is_known_answer(batch):
    return batch.shape == (1, 1, 8, 8)


@pytest.mark.parametrize(
    ("message", "error"),
    [
        ("CUDA failure 700: an illegal memory access was encountered ; GPU=0", DeviceLostError),
        ("CUDA failure 719: unspecified launch failure ; GPU=0", DeviceLostError),
        ("CUDA failure 999: unknown error ; GPU=0", DeviceLostError),
        ("CUDA error cudaErrorMisalignedAddress:misaligned address", DeviceLostError),
        ("CUDNN failure 5003: CUDNN_STATUS_EXECUTION_FAILED_CUDART", DeviceLostError),
        ("CUDA failure 2: out of memory ; GPU=0 ; line=700", mr2ct.ModelError),
        ("CUDA failure 701: too many resources requested for launch", mr2ct.ModelError),
    ],
)
def test_only_an_error_that_cuda_never_recovers_from_loses_the_device(message, error, cuda, tiny_bundle):
    cuda(lambda nhwc, batch: None if is_known_answer(batch) else message)
    with pytest.raises(error):
        mr2ct.synthesize(limb(0)[0], mr2ct_models.load(tiny_bundle, "auto"))


def test_a_lost_gpu_is_not_hidden_by_the_cpu(cuda, tiny_bundle):
    cuda(lambda nhwc, batch: "CUDA failure 700: an illegal memory access was encountered")
    with pytest.raises(DeviceLostError):
        mr2ct_models.load(tiny_bundle, "auto").open()


@pytest.mark.parametrize("fails_at_once", [True, False])
def test_nhwc_is_given_up_where_it_fails(fails_at_once, cuda, tiny_bundle):
    cuda(lambda nhwc, batch: nhwc and (fails_at_once or not is_known_answer(batch)) and "CUDNN_STATUS_NOT_SUPPORTED")
    model = mr2ct_models.load(tiny_bundle, "cuda")
    assert model.open().nhwc is not fails_at_once
    assert mr2ct.synthesize(limb(0)[0], model).ct[12, 4, 4] == 40
    assert (model.open().device, model.open().nhwc) == ("cuda", False)


@pytest.mark.parametrize(
    ("gpu", "cause"),
    [
        (Gpu("Tesla V100", (7, 0), (13, 0)), "Tesla V100 is older than Turing"),
        (Gpu("NVIDIA A100", (8, 0), (12, 4)), "runs CUDA up to 12.4"),
        (Gpu(error=803), "restart the machine"),
    ],
)
def test_an_unfit_card_or_driver_is_named(gpu, cause, cuda, tiny_bundle, caplog):
    cuda(gpu=gpu)
    with pytest.raises(mr2ct.DeviceError, match=rf"{cause}.*580.*Turing"):
        mr2ct_models.load(tiny_bundle, "cuda").open()
    caplog.clear()
    assert mr2ct_models.load(tiny_bundle, "auto").open().device == "cpu"
    assert cause in caplog.text
