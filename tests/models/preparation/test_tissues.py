import numpy as np
import SimpleITK as sitk

from mr2ct_models.preparation.tissues import separate_tissues


def test_contrast_agent_leaves_the_ct_and_bone_stays(data):
    """This stomach is full of oral contrast, as dense as a vertebra."""
    hu = sitk.GetArrayFromImage(sitk.ReadImage(data / "abdomen/ct/hcc-005.nii.gz"))[35:65]
    tissues, unenhanced = separate_tissues(hu, 2.0)
    dense = hu > 200
    stomach, spine = np.zeros((2, *hu.shape), bool)
    stomach[:, 55:105, 115:150], spine[:, 115:150, 90:112] = True, True
    assert (dense & stomach).sum() > 5000
    assert np.percentile(unenhanced[dense & stomach], 99) < 60
    assert (unenhanced == hu)[dense & spine].mean() > 0.95
    assert np.median(tissues.fat[(hu > -120) & (hu < -90)]) > 0.9
    assert (tissues.fat + tissues.muscle + tissues.organ + tissues.marrow).max() <= 1.001
