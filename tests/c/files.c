/* Assembles a small system from C, and passes it through each kind of file. It is also valid C++. */
#include "checks.h"

/* A file in memory. */
typedef struct {
  char bytes[4096];
  int64_t length, position, reports;
} Memory;

static int32_t put(void* context, const void* bytes, int64_t length) {
  Memory* memory = (Memory*)context;
  if (length > (int64_t)sizeof memory->bytes - memory->length) return 1;
  memcpy(memory->bytes + memory->length, bytes, length);
  memory->length += length;
  return 0;
}

static int64_t get(void* context, void* buffer, int64_t capacity) {
  Memory* memory = (Memory*)context;
  const int64_t left = memory->length - memory->position, count = left < capacity ? left : capacity;
  memcpy(buffer, memory->bytes + memory->position, count);
  memory->position += count;
  return count;
}

static int32_t stop(void* context, int64_t bytes_read, int64_t total_bytes) {
  ((Memory*)context)->reports += bytes_read == 0 && total_bytes == -1;
  return 1;
}

static Memory file;

static const AshlarTarget* empty_file(void) {
  static const AshlarTarget target = {sizeof target, NULL, &file, put};
  memset(&file, 0, sizeof file);
  return &target;
}

static const AshlarSource* from_start(void) {
  static const AshlarSource source = {sizeof source, NULL, &file, get, NULL, 0, 0};
  file.position = 0;
  return &source;
}

/* Checks a 2 x 2 matrix against its values by rows, and destroys it. */
static void expect_and_destroy(AshlarMatrix* a, const double* by_rows) {
  const double ones[] = {1, 1, 1, 1};
  AshlarBuffer* values = upload(ASHLAR_TYPE_F64, ones, 4);
  const AshlarDenseView dense = {values, 2, 2, 0, ASHLAR_ROW_MAJOR};
  SUCCEEDS(ashlar_matrix_validate(a));
  SUCCEEDS(ashlar_matrix_to_dense(a, dense, NULL));
  EXPECT(holds(values, by_rows, 4));
  SUCCEEDS(ashlar_buffer_destroy(values));
  SUCCEEDS(ashlar_matrix_destroy(a));
}

static const int32_t DEVICE = ASHLAR_DEVICE_PREFERRED, ROWS[] = {1, 0, 0, 1, 1}, COLUMNS[] = {1, 0, 1, 0, 1};
static const double VALUES[] = {1, 4, 2, 2, 5}, SUMS[] = {4, 2, 2, 6};

static void assembles(void) {
  const AshlarBsrShape shape = {2, 2, 1, 1, ASHLAR_ROW_MAJOR};
  const double b[] = {10, 20}, fixed[] = {4, 0, 0, 1}, moved[] = {8, 1}, diagonal[] = {4, 6};
  AshlarBuffer *rows = upload(ASHLAR_TYPE_I32, ROWS, 5), *columns = upload(ASHLAR_TYPE_I32, COLUMNS, 5);
  AshlarBuffer *values = upload(ASHLAR_TYPE_F64, VALUES, 5), *rhs = upload(ASHLAR_TYPE_F64, b, 2);
  AshlarBuffer* unknown = upload(ASHLAR_TYPE_I32, ROWS, 1);
  AshlarAssemblyPlan* plan = NULL;
  AshlarMatrix* a = NULL;
  SUCCEEDS(ashlar_csr_from_triplets(2, 2, 5, rows, columns, values, NULL, &a));
  SUCCEEDS(ashlar_apply_dirichlet(a, unknown, values, rhs, NULL));
  EXPECT(holds(rhs, moved, 2));
  expect_and_destroy(a, fixed);

  SUCCEEDS(ashlar_assembly_plan_create(ASHLAR_TYPE_F64, shape, rows, columns, &plan));
  SUCCEEDS(ashlar_assembly_plan_assemble(plan, values, NULL));
  FAILS(ashlar_assembly_plan_assemble_from_host(plan, VALUES, 4), ASHLAR_ERROR_INVALID_ARGUMENT, "blocks", "needs 5");
  SUCCEEDS(ashlar_assembly_plan_matrix(plan, &a));
  SUCCEEDS(ashlar_assembly_plan_destroy(plan));
  SUCCEEDS(ashlar_matrix_diagonal(a, 1, rhs, NULL));
  EXPECT(holds(rhs, diagonal, 2));
  expect_and_destroy(a, SUMS);

  AshlarBuffer* const buffers[] = {rows, columns, values, rhs, unknown};
  for (int i = 0; i < 5; ++i) SUCCEEDS(ashlar_buffer_destroy(buffers[i]));
}

static void writes_and_reads(void) {
  const AshlarMatrixMarketOptions options = {sizeof options, ASHLAR_FIELD_INTEGER, ASHLAR_SYMMETRY_SYMMETRIC, 0};
  AshlarSource watched = *from_start();
  AshlarMatrix *a = NULL, *back = NULL;
  AshlarBuffer* values = NULL;
  int64_t rows = 0, cols = 0;
  SUCCEEDS(ashlar_csr_from_host_triplets(DEVICE, ASHLAR_TYPE_F64, 2, 2, 5, ROWS, COLUMNS, VALUES, &a));
  SUCCEEDS(ashlar_npz_write(a, empty_file(), 1));
  SUCCEEDS(ashlar_npz_read(DEVICE, ASHLAR_TYPE_F64, from_start(), &back));
  expect_and_destroy(back, SUMS);

  SUCCEEDS(ashlar_matrix_market_write(a, empty_file(), &options));
  EXPECT(strcmp(file.bytes, "%%MatrixMarket matrix coordinate integer symmetric\n2 2 3\n1 1 4\n2 1 2\n2 2 6\n") == 0);
  SUCCEEDS(ashlar_matrix_market_read(DEVICE, ASHLAR_TYPE_F64, from_start(), &back));
  expect_and_destroy(back, SUMS);
  FAILS(ashlar_matrix_market_read_vector(DEVICE, ASHLAR_TYPE_F64, from_start(), &values), ASHLAR_ERROR_INVALID_FILE, "",
        "line 2");
  SUCCEEDS(ashlar_matrix_market_read_dense(DEVICE, ASHLAR_TYPE_F64, from_start(), &rows, &cols, &values));
  const AshlarDenseView dense = {values, rows, cols, 0, ASHLAR_COLUMN_MAJOR};
  SUCCEEDS(ashlar_csr_from_dense(dense, NULL, &back));
  expect_and_destroy(back, SUMS);

  watched.on_progress = stop;
  FAILS(ashlar_matrix_market_read(DEVICE, ASHLAR_TYPE_F64, &watched, &back), ASHLAR_ERROR_STOPPED, "", "cancelled");
  EXPECT(file.reports == 1);
  watched.path = "a.mtx";
  FAILS(ashlar_npz_read(DEVICE, ASHLAR_TYPE_F64, &watched, &back), ASHLAR_ERROR_INVALID_ARGUMENT, "source", "both");
  SUCCEEDS(ashlar_buffer_destroy(values));
  SUCCEEDS(ashlar_matrix_destroy(a));
}

static void reads_edges(void) {
  const double adjacency[] = {0, 0, 1, 0};
  AshlarEdgeList* list = NULL;
  AshlarMatrix* a = NULL;
  int64_t edges = 0, vertices = 0;
  const int64_t* ids = NULL;
  put(empty_file()->context, "7 90\n7 90\n", 10);
  SUCCEEDS(ashlar_edge_list_read(from_start(), ASHLAR_EDGES_GRAPH_CHALLENGE, &list));
  SUCCEEDS(ashlar_edge_list_describe(list, &edges, &vertices, &ids));
  EXPECT(edges == 2 && vertices == 2 && ids[0] == 7 && ids[1] == 90);
  SUCCEEDS(ashlar_edge_list_to_csr(list, DEVICE, ASHLAR_TYPE_F64, 0, &a));
  expect_and_destroy(a, adjacency);
  SUCCEEDS(ashlar_edge_list_destroy(list));
}

static void reads_a_table(void) {
  const AshlarEdgeTable table = {sizeof table, "b", "a", "w", ASHLAR_HEADER_UNSET, 0, 0};
  const double weighted[] = {0, 2.5, 0, 0};
  AshlarLimitedSource limited = {*from_start(), 1};
  AshlarEdgeList* list = NULL;
  AshlarMatrix* a = NULL;
  const char* name = NULL;
  int64_t length = 0;
  put(empty_file()->context, "a,b,w\nyes,no,2.5\n", 17);
  FAILS(ashlar_edge_list_read(from_start(), ASHLAR_EDGES_AUTO, &list), ASHLAR_ERROR_INVALID_FILE, "",
        "AshlarEdgeTable.source");
  SUCCEEDS(ashlar_edge_list_read_table(from_start(), &table, &list));
  SUCCEEDS(ashlar_edge_list_vertex_name(list, 1, &name, &length));
  EXPECT(length == 3 && memcmp(name, "yes", 3) == 0);
  SUCCEEDS(ashlar_edge_list_to_weighted_csr(list, DEVICE, ASHLAR_TYPE_F64, 0, &a));
  expect_and_destroy(a, weighted);
  SUCCEEDS(ashlar_edge_list_destroy(list));

  limited.source = *from_start();
  limited.source.struct_size = sizeof limited;
  FAILS(ashlar_edge_list_read_table(&limited.source, &table, &list), ASHLAR_ERROR_INVALID_FILE, "", "max_bytes is 1");
}

int main(void) {
  assembles();
  writes_and_reads();
  reads_edges();
  reads_a_table();
  return summarise();
}
