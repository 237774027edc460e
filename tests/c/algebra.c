/* Adds, slices, scales and reorders matrices from C. It is also valid C++. */
#include "checks.h"

static const AshlarScalar ONE = {1, 0}, TEN = {10, 0};

static void sums(const AshlarMatrix* a, const AshlarMatrix* identity) {
  const double sum[] = {11, 2, 13}, again[] = {11, 20, 31};
  AshlarMatrixSum* plan = NULL;
  AshlarMatrix* c = NULL;
  FAILS(ashlar_matrix_add(ONE, a, TEN, identity, ASHLAR_FORMAT_COO, NULL, &c), ASHLAR_ERROR_OUT_OF_RANGE, "format", "");
  SUCCEEDS(ashlar_matrix_add(ONE, a, TEN, identity, ASHLAR_FORMAT_CSR, NULL, &c));
  expect_values_and_destroy(c, sum, 3);
  SUCCEEDS(ashlar_matrix_sum_create(a, identity, &plan));
  SUCCEEDS(ashlar_matrix_sum_execute(plan, TEN, ONE, NULL));
  SUCCEEDS(ashlar_matrix_sum_matrix(plan, &c));
  SUCCEEDS(ashlar_matrix_sum_destroy(plan));
  expect_values_and_destroy(c, again, 3);
}

static void parts(const AshlarMatrix* a, const AshlarMatrix* identity) {
  const AshlarMatrix* blocks[] = {NULL, a, identity, NULL};
  const double joined[] = {1, 2, 3, 1, 1}, reversed[] = {3, 2, 1}, strict[] = {2};
  const int32_t backwards[] = {1, 0};
  int32_t labels[2] = {9, 9};
  AshlarMatrix* c = NULL;
  SUCCEEDS(ashlar_csr_from_blocks(2, 2, blocks, NULL, &c));
  expect_values_and_destroy(c, joined, 5);
  SUCCEEDS(ashlar_matrix_submatrix(a, backwards, 2, backwards, 2, NULL, &c));
  expect_values_and_destroy(c, reversed, 3);
  SUCCEEDS(ashlar_matrix_triangle(a, ASHLAR_TRIANGLE_UPPER, 0, NULL, &c));
  expect_values_and_destroy(c, strict, 1);
  FAILS(ashlar_reverse_cuthill_mckee(a, NULL, labels, 1), ASHLAR_ERROR_INVALID_ARGUMENT, "result", "has 2 rows");
  SUCCEEDS(ashlar_connected_components(a, NULL, labels, 2));
  EXPECT(labels[0] == 0 && labels[1] == 0);
}

static void values(const AshlarMatrix* a) {
  const double factors[] = {3, 4}, square[] = {25};
  AshlarBuffer *x = upload(ASHLAR_TYPE_F64, factors, 2), *y = upload(ASHLAR_TYPE_F64, factors, 1);
  const AshlarDenseView column = {x, 2, 1, 0, ASHLAR_COLUMN_MAJOR}, product = {y, 1, 1, 0, ASHLAR_COLUMN_MAJOR};
  const AshlarScalar zero = {0, 0};
  double norm = 0;
  SUCCEEDS(ashlar_matrix_scale(a, NULL, x, NULL));
  EXPECT(ashlar_matrix_norm(a, ASHLAR_NORM_ONE, NULL, &norm) == ASHLAR_OK && norm == 20);
  SUCCEEDS(ashlar_dense_multiply(column, column, product, ONE, zero, 1, NULL));
  EXPECT(holds(y, square, 1));
  SUCCEEDS(ashlar_buffer_destroy(x));
  SUCCEEDS(ashlar_buffer_destroy(y));
}

int main(void) {
  /* [[1, 2], [0, 3]]. */
  const int32_t rows[] = {0, 0, 1}, columns[] = {0, 1, 1};
  const double stored[] = {1, 2, 3};
  AshlarMatrix *a = NULL, *identity = NULL;
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, 2, 3, rows, columns, stored, &a));
  SUCCEEDS(ashlar_csr_identity(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 2, NULL, &identity));
  sums(a, identity);
  parts(a, identity);
  values(a);
  SUCCEEDS(ashlar_matrix_destroy(a));
  SUCCEEDS(ashlar_matrix_destroy(identity));
  return summarise();
}
