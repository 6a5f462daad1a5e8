"""The SVM with a smoothed discriminant image. Equation numbers are the paper's.

    svm                the estimator and its objective (4)
    penalty            `F = (I + γB)⁻¹`, which the DCT makes diagonal
    costs              C for each picture, and its default
    solver.kernels     `K = xⱼᵀ F xₖ`, on the transformed pictures of `spectra`
    solver.duals       the dual problem (5), and its duality gap
    solver.active_set  the method that solves it
    path               many γ on one training set, with `validation` and the choice among `gammas`

The other modules each serve one of these.
"""
