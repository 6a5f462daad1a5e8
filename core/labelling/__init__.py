"""From a few labels to many: questions, suggestions and doubtful labels.

embedding      one vector for each picture, made once
posterior      ridge regression on those vectors, with its variance and leave-one-out scores
questions      the pictures whose labels would teach it the most
label_errors   the given labels that the others speak against
learner        ActiveLearner, which joins them
"""
