/* Shared by main.cpp and kernels.kdsl. The test edits it to see the kernels rebuilt. */
#ifndef MODEL_H
#define MODEL_H

#define OFFSET 100

struct step {
    char repeats;
    double dt;
};

#endif
