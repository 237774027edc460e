/* Squares a graph's matrix from C, and counts its triangles. It is also valid C++. */
#include "checks.h"

/* The lower triangle of a triangle, and of a fourth vertex that hangs from it. */
static const int32_t ROWS[] = {1, 2, 2, 3}, COLUMNS[] = {0, 0, 1, 2};
static const double ONES[] = {1, 1, 1, 1};

static void squares(const AshlarMatrix* l) {
  const AshlarScalar two = {2, 0}, imaginary = {0, 1};
  const double whole[] = {2, 2, 2}, masked[] = {0, 2, 0, 0};
  AshlarSpgemmPlan* plan = NULL;
  AshlarMatrix* c = NULL;
  FAILS(ashlar_spgemm(l, l, NULL, imaginary, NULL, &c), ASHLAR_ERROR_INVALID_ARGUMENT, "alpha", "is complex");
  SUCCEEDS(ashlar_spgemm(l, l, l, two, NULL, &c));
  expect_values_and_destroy(c, masked, 4);
  SUCCEEDS(ashlar_spgemm_plan_create(l, l, &plan));
  SUCCEEDS(ashlar_spgemm_plan_execute(plan, two, NULL));
  SUCCEEDS(ashlar_spgemm_plan_matrix(plan, &c));
  SUCCEEDS(ashlar_spgemm_plan_destroy(plan));
  expect_values_and_destroy(c, whole, 3);
}

static void counts(const AshlarMatrix* l, int32_t algorithm) {
  AshlarTriangleCounter* counter = NULL;
  int64_t found = 0, at_each[4];
  double clustering[4];
  SUCCEEDS(ashlar_triangle_counter_create(ASHLAR_DEVICE_PREFERRED, algorithm, &counter));
  FAILS(ashlar_triangle_counter_setup(counter), ASHLAR_ERROR_INVALID_OPERATION, "", "no graph yet");
  SUCCEEDS(ashlar_triangle_counter_set_matrix(counter, l));
  EXPECT(ashlar_triangle_counter_get(counter, ASHLAR_COUNTER_TRIANGLES, &found) == ASHLAR_OK && found == 1);
  EXPECT(ashlar_triangle_counter_get(counter, ASHLAR_COUNTER_EDGES, &found) == ASHLAR_OK && found == 4);
  FAILS(ashlar_triangle_counter_vertices(counter, ASHLAR_VERTEX_ID, at_each, 3), ASHLAR_ERROR_INVALID_ARGUMENT,
        "results", "needs 4");
  SUCCEEDS(ashlar_triangle_counter_vertices(counter, ASHLAR_VERTEX_TRIANGLES, at_each, 4));
  SUCCEEDS(ashlar_triangle_counter_vertices(counter, ASHLAR_VERTEX_CLUSTERING, clustering, 4));
  EXPECT(at_each[2] == 1 && at_each[3] == 0 && clustering[2] == 1.0 / 3);
  SUCCEEDS(ashlar_triangle_counter_destroy(counter));
}

int main(void) {
  AshlarMatrix* l = NULL;
  SUCCEEDS(ashlar_csr_from_host_triplets(ASHLAR_DEVICE_PREFERRED, ASHLAR_TYPE_F64, 4, 4, 4, ROWS, COLUMNS, ONES, &l));
  squares(l);
  for (int32_t algorithm = ASHLAR_TRIANGLES_AUTO; algorithm <= ASHLAR_TRIANGLES_INTERSECTION; ++algorithm)
    counts(l, algorithm);
  SUCCEEDS(ashlar_matrix_destroy(l));
  return summarise();
}
