"""The numbers printed in the μFCM paper (doi:10.3233/AIS-180488), to set beside ours."""

# Table 1: each point of the Butterfly, with its μ in the left and the right cluster.
BUTTERFLY = {
    (-3, 2): (0.0983, 0.0035),
    (-3, 0): (0.3893, 0.0038),
    (-3, -2): (0.0983, 0.0035),
    (-2, 1): (0.4373, 0.0068),
    (-2, 0): (0.9551, 0.0071),
    (-2, -1): (0.4373, 0.0068),
    (-1, 0): (0.1806, 0.0154),
    (0, 0): (0.0428, 0.0428),
    (1, 0): (0.0154, 0.1806),
    (2, -1): (0.0068, 0.4373),
    (2, 0): (0.0071, 0.9551),
    (2, 1): (0.0068, 0.4373),
    (3, -2): (0.0035, 0.0983),
    (3, 0): (0.0038, 0.3893),
    (3, 2): (0.0035, 0.0983),
}

# Figures 2 to 6: the Iris column, what is drawn, and the example that the text reads off.
IRIS_EXAMPLES = {
    2: (0, "mu", 6.5, None),
    3: (0, "membership", 6.5, (0.0, 0.0169, 0.9817)),
    4: (1, "mu", 2.4, (2.7616, 0.0397, 0.0385)),
    5: (2, "mu", 4.0, (0.0017, 1.4510, 0.0475)),
    6: (3, "mu", 1.6, (0.0037, 0.8840, 0.3480)),
}

# Table 3: accuracy in percent with 3 sets, as mean and standard deviation.
ACCURACY = {
    "Iris": {"k-means": (93.64, 0.72), "μ": (95.62, 0.38)},
    "Wine": {"k-means": (92.79, 1.17), "μ": (95.51, 0.40)},
    "Vertebral": {"k-means": (77.08, 0.41), "μ": (82.60, 0.92)},
    "Banknote": {"k-means": (84.98, 0.09), "μ": (98.89, 0.15)},
    "Thyroid": {"k-means": (92.81, 0.67), "μ": (93.01, 0.58)},
    "Occupancy": {"k-means": (96.43, 0.21), "μ": (98.09, 0.09)},
}
