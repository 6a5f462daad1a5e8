"""The trainable similarity of Paclík, Novovičová and Duin. Equation numbers are the paper's.

classifier    the estimator and its settings
correlation   the local match: the correlation of two pictures in one region (1)
matcher       the similarity `S_mean` to a prototype: the mean of its local matches (2)
search        Fisher's criterion (3), and the searches that choose regions by it
regions       where regions may lie and move, and the random pool that is searched
prototypes    which training pictures the others are compared with
training      the search for all prototypes, in bounded memory
discriminant  Fisher's linear discriminant on the similarities
"""
