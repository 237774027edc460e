/* Multiplies by dense matrices from C. It is also valid C++. */
#include "checks.h"

int main(void) {
  /* [[1, 2], [0, 3]], and [[1, 2], [3, 4]] by rows. */
  const int32_t rows[] = {0, 0, 1}, columns[] = {0, 1, 1};
  const double values[] = {1, 2, 3}, input[] = {1, 2, 3, 4};
  const double product[] = {7, 9, 10, 12}, transposed[] = {1, 11, 2, 16}, sampled[] = {7, 10, 22};
  const AshlarScalar one = {1, 0}, zero = {0, 0};
  const AshlarSpmmOptions options = {sizeof options, ASHLAR_OPERATION_TRANSPOSE, 0};
  AshlarBuffer *x = upload(ASHLAR_TYPE_F64, input, 4), *y = upload(ASHLAR_TYPE_F64, input, 4), *stored = NULL;
  const AshlarDenseView b = {x, 2, 2, 0, ASHLAR_ROW_MAJOR}, c = {y, 2, 2, 0, ASHLAR_COLUMN_MAJOR};
  AshlarSpmmPlan* plan = NULL;
  AshlarMatrix* a = NULL;
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, 3, rows, columns, values, &a));
  SUCCEEDS(ashlar_spmm(a, b, c, one, zero, ASHLAR_OPERATION_NONE, NULL));
  EXPECT(holds(y, product, 4));
  SUCCEEDS(ashlar_spmm_plan_create(a, &options, &plan));
  SUCCEEDS(ashlar_spmm_plan_execute(plan, b, c, one, zero, NULL));
  EXPECT(holds(y, transposed, 4));
  FAILS(ashlar_spmm_plan_execute(plan, b, b, one, zero, NULL), ASHLAR_ERROR_INVALID_ARGUMENT, "c", "overlaps b");
  SUCCEEDS(ashlar_sddmm(b, b, a, one, zero, NULL));
  SUCCEEDS(ashlar_matrix_part(a, ASHLAR_PART_VALUES, &stored));
  EXPECT(holds(stored, sampled, 3));
  SUCCEEDS(ashlar_spmm_plan_destroy(plan));
  SUCCEEDS(ashlar_matrix_destroy(a));
  SUCCEEDS(ashlar_buffer_destroy(stored));
  SUCCEEDS(ashlar_buffer_destroy(x));
  SUCCEEDS(ashlar_buffer_destroy(y));
  return summarise();
}
