"""The numerics that solve a batch of SVMs. `active_set` is the entry.

It is an active-set method on the dual, checked by the duality gap, with an augmented Lagrangian for
problems that cycle. A special route stays only if it halves the time, or a speed target needs it:
the two that gain less keep the SVM on edges 4 times as fast as HOG. Each line below gives how many
times the processor time grows without the route, and on what that was measured.

a stored kernel, for few pictures, or many classes or folds
    4.8 for leave-one-out on 10 faces, and 2.5 for 600 classes on edges
several γ at once, and small systems at once, for tiny sets
    3.6 and 8.5 for leave-one-out on 10 faces
kernels summed from Chebyshev moments, for a path on few large feature maps
    2.2 for 350 NEU pictures on edges
kernel entries kept between steps, for many free pictures
    1.5 for a path on 1,400 ELPV pictures on edges
single precision, for large feature maps
    2.0 for a path on the edges of 355 INRIA pictures, and 3.1 on 200 NEU pictures
sparse products, for hundreds of classes
    2.1 for 600 classes on pixels
Woodbury's identity, for more free pictures than values
    1.8 for 4,500 INRIA pictures, and 51 for 21,000 of 18×9
a coarse start on low frequencies, for one fit on many large feature maps
    1.7 for 3,000 GTSRB pictures on edges
products over support pictures only, for a path on many pictures
    2.0 for 45,000 generated pictures
"""
