#include "attach/explain.h"
#define cli_find_probes vmt_find_probes
#define cli_check_operands vmt_check_operands
