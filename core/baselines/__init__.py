"""Methods to compare with: those of Paclík et al., and probes on a pretrained network."""
