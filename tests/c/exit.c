/* Ends with work queued and every handle alive, which must be harmless. It is also valid C++. */
#include "checks.h"

enum { kSize = 100000 };

static int32_t numbers[kSize];
static double values[kSize];
static AshlarSpmvPlan* plan;
static AshlarBuffer *x, *y;

/* The driver may have shut down by now. That is an error, but no crash. */
static void multiply_once_more(void) {
  const AshlarScalar one = {1, 0};
  if (ashlar_spmv_plan_execute(plan, x, y, one, one, NULL) == ASHLAR_ERROR_INTERNAL) _Exit(1);
}

int main(void) {
  const AshlarScalar one = {1, 0};
  AshlarMatrix* a = NULL;
  int i;
  atexit(multiply_once_more);
  for (i = 0; i < kSize; ++i) values[i] = numbers[i] = i;
  x = upload(ASHLAR_TYPE_F64, values, kSize);
  y = upload(ASHLAR_TYPE_F64, values, kSize);
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, kSize, kSize, kSize, numbers,
                                         numbers, values, &a));
  SUCCEEDS(ashlar_spmv_plan_create(a, NULL, &plan));
  for (i = 0; i < 20; ++i) SUCCEEDS(ashlar_spmv_plan_execute(plan, x, y, one, one, NULL));
  return summarise();
}
