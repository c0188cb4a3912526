// What each call of the SFPU does to a lane.
#ifndef TILEROW_TENSIX_MODEL_SFPU_TABLE_H
#define TILEROW_TENSIX_MODEL_SFPU_TABLE_H

#include "tensix/model/model.h"

enum sfpu_form {
    SFPU_FORM_UNARY,
    SFPU_FORM_REDUCE,
    SFPU_FORM_FILL,
    SFPU_FORM_SCALAR,
    SFPU_FORM_COPY,
    SFPU_FORM_BINARY,
    SFPU_FORM_WHERE
};

struct sfpu_behaviour {
    const char *name;
    enum sfpu_form form;
    float (*unary)(float x);
    float (*binary)(float a, float b);
};

extern const struct sfpu_behaviour sfpu_behaviours[SFPU_OPERATION_COUNT];

#endif
