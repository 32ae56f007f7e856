#include "model/evaluate.h"
