/* Uses the library as a C program would: builds a BSR matrix from device buffers, reads each property,
 * multiplies, makes mistakes, and frees. It is also valid C++. */
#include "checks.h"

static const AshlarScalar ONE = {1, 0}, ZERO = {0, 0};

/* Two block rows and three block columns of 2x3 blocks, column-major. */
static const AshlarBsrShape SHAPE = {2, 3, 2, 3, ASHLAR_COLUMN_MAJOR};
static const int32_t OFFSETS[] = {0, 2, 3}, COLUMNS[] = {2, 0, 1};
static const double VALUES[] = {1, 2, 3, 4, 5, 6, 1, 0, 0, 1, 1, 1, 2, 2, 2, 2, 2, 3};
static const double X[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, PRODUCT[] = {80, 105, 30, 36};

typedef struct {
  AshlarBuffer *offsets, *columns, *values, *x, *y;
  AshlarMatrix* a;
} Problem;

static int32_t multiply(const AshlarMatrix* a, const AshlarBuffer* x, const AshlarBuffer* y) {
  return ashlar_spmv(a, x, y, ONE, ZERO, ASHLAR_OPERATION_NONE, NULL);
}

static int holds_product_times(const AshlarBuffer* y, double factor) {
  double result[4];
  int equal = ashlar_buffer_copy_to_host(y, ASHLAR_TYPE_F64, result, 4, NULL) == ASHLAR_OK;
  for (int i = 0; i < 4; ++i) equal = equal && result[i] == factor * PRODUCT[i];
  return equal;
}

static int64_t property(const AshlarMatrix* a, int32_t which) {
  int64_t value = -99;
  SUCCEEDS(ashlar_matrix_get(a, which, &value));
  return value;
}

static void reads_each_property(const Problem* p) {
  int32_t device = -99, columns[3];
  const char *reason = "", *name = "";
  AshlarBuffer* part = NULL;
  SUCCEEDS(ashlar_device_preferred(&device, &reason));
  printf("device %d: %s", device, reason);
  SUCCEEDS(ashlar_device_name(device, &name));
  printf("; %s\n", name);

  EXPECT(property(p->a, ASHLAR_MATRIX_FORMAT) == ASHLAR_FORMAT_BSR);
  EXPECT(property(p->a, ASHLAR_MATRIX_ELEMENT_TYPE) == ASHLAR_TYPE_F64);
  EXPECT(property(p->a, ASHLAR_MATRIX_DEVICE) == device);
  EXPECT(property(p->a, ASHLAR_MATRIX_ROWS) == 4 && property(p->a, ASHLAR_MATRIX_COLS) == 9);
  EXPECT(property(p->a, ASHLAR_MATRIX_BLOCK_ROWS) == 2 && property(p->a, ASHLAR_MATRIX_BLOCK_COLS) == 3);
  EXPECT(property(p->a, ASHLAR_MATRIX_ROW_BLOCK_DIM) == 2 && property(p->a, ASHLAR_MATRIX_COL_BLOCK_DIM) == 3);
  EXPECT(property(p->a, ASHLAR_MATRIX_BLOCK_NNZ) == 3 && property(p->a, ASHLAR_MATRIX_NNZ) == 18);
  EXPECT(property(p->a, ASHLAR_MATRIX_BLOCK_ORDER) == ASHLAR_COLUMN_MAJOR);
  EXPECT(property(p->a, ASHLAR_MATRIX_EXPOSED) == 0);

  const int32_t parts[] = {ASHLAR_PART_ROW_OFFSETS, ASHLAR_PART_COL_INDICES, ASHLAR_PART_VALUES};
  const void* contents[] = {OFFSETS, COLUMNS, VALUES};
  for (int i = 0; i < 3; ++i) {
    double values[18];
    void* copy = i < 2 ? (void*)columns : (void*)values;
    SUCCEEDS(ashlar_matrix_part(p->a, parts[i], &part));
    SUCCEEDS(ashlar_buffer_copy_to_host(part, i < 2 ? ASHLAR_TYPE_I32 : ASHLAR_TYPE_F64, copy, i < 2 ? 3 : 18, NULL));
    EXPECT(memcmp(copy, contents[i], i < 2 ? sizeof columns : sizeof values) == 0);
    SUCCEEDS(ashlar_buffer_destroy(part));
  }
}

static void multiplies(const Problem* p) {
  const AshlarScalar two = {2, 0};
  const AshlarSpmvOptions options = {sizeof options, ASHLAR_OPERATION_NONE, ASHLAR_SPMV_MERGE_PATH, 0, 0, NULL, NULL};
  AshlarSpmvPlan* plan = NULL;
  AshlarStream* stream = NULL;
  AshlarMatrix* csr = NULL;
  SUCCEEDS(multiply(p->a, p->x, p->y));
  EXPECT(holds_product_times(p->y, 1));

  SUCCEEDS(ashlar_stream_create(ASHLAR_DEVICE_PREFERRED, 1, &stream));
  SUCCEEDS(ashlar_matrix_convert(p->a, ASHLAR_FORMAT_CSR, &csr));
  SUCCEEDS(ashlar_spmv_plan_create(csr, &options, &plan));
  SUCCEEDS(ashlar_matrix_destroy(csr));
  SUCCEEDS(ashlar_spmv_plan_execute(plan, p->x, p->y, two, ONE, stream));
  SUCCEEDS(ashlar_stream_destroy(stream));
  SUCCEEDS(ashlar_spmv_plan_destroy(plan));
  EXPECT(holds_product_times(p->y, 3));
}

static void names_bad_arguments(const Problem* p) {
  const AshlarScalar imaginary = {0, 1};
  const AshlarSpmvOptions unsized = {0, 0, 0, 0, 0, NULL, NULL};
  const AshlarSymmetricSpmvOptions declared = {{sizeof declared, 0, 0, 0, 0, NULL, NULL}, 1};
  const float single[9] = {0};
  AshlarBuffer *floats = upload(ASHLAR_TYPE_F32, single, 9), *again = NULL;
  AshlarMatrix* untouched = p->a;
  AshlarSpmvPlan* plan = NULL;
  AshlarBsrShape shape = SHAPE;

  FAILS(multiply(NULL, p->x, p->y), ASHLAR_ERROR_NULL, "matrix", "matrix is null");
  FAILS(multiply(p->a, p->x, NULL), ASHLAR_ERROR_NULL, "y", "y is null");
  FAILS(ashlar_matrix_get(p->a, ASHLAR_MATRIX_ROWS, NULL), ASHLAR_ERROR_NULL, "result", "is null");
  FAILS(ashlar_buffer_copy_from_host(p->x, ASHLAR_TYPE_F64, NULL, 1, NULL), ASHLAR_ERROR_NULL, "source", "is null");
  FAILS(multiply(p->a, p->y, p->x), ASHLAR_ERROR_INVALID_ARGUMENT, "x", "has 4 elements, but needs 9");
  FAILS(multiply(p->a, floats, p->y), ASHLAR_ERROR_INVALID_ARGUMENT, "x", "holds f32, but must hold f64");
  FAILS(ashlar_buffer_copy_from_host(p->x, ASHLAR_TYPE_F32, single, 9, NULL), ASHLAR_ERROR_INVALID_ARGUMENT, "buffer",
        "holds f64");
  FAILS(multiply((AshlarMatrix*)p->x, p->x, p->y), ASHLAR_ERROR_INVALID_ARGUMENT, "matrix", "is not a matrix");
  FAILS(ashlar_spmv(p->a, p->x, p->y, imaginary, ZERO, 0, NULL), ASHLAR_ERROR_INVALID_ARGUMENT, "alpha", "is complex");
  FAILS(ashlar_spmv(p->a, p->x, p->y, ONE, ZERO, 77, NULL), ASHLAR_ERROR_OUT_OF_RANGE, "operation", "is 77");
  FAILS(ashlar_spmv_plan_create(p->a, &unsized, &plan), ASHLAR_ERROR_INVALID_ARGUMENT, "options", "struct_size");
  FAILS(ashlar_spmv_plan_create(p->a, &declared.options, &plan), ASHLAR_ERROR_INVALID_ARGUMENT, "matrix", "square");
  FAILS(ashlar_buffer_create(ASHLAR_DEVICE_CPU, 0, 1, 0, &again), ASHLAR_ERROR_OUT_OF_RANGE, "element_type", "is 0");
  FAILS(ashlar_buffer_create(99, ASHLAR_TYPE_U8, 1, 0, &again), ASHLAR_ERROR_NO_DEVICE, "", "GPU 99");

  FAILS(ashlar_bsr_create(shape, 3, floats, p->columns, p->values, &untouched), ASHLAR_ERROR_INVALID_ARGUMENT,
        "row_offsets", "must hold i32");
  FAILS(ashlar_bsr_create(shape, 3, p->offsets, p->columns, p->columns, &untouched), ASHLAR_ERROR_INVALID_ARGUMENT,
        "values", "holds i32");
  shape.row_block_dim = -2;
  FAILS(ashlar_bsr_create(shape, 3, p->offsets, p->columns, p->values, &untouched), ASHLAR_ERROR_OUT_OF_RANGE,
        "row_block_dim", "is -2");
  EXPECT(untouched == p->a && plan == NULL && again == NULL);

  /* A new buffer takes the old one's place in the library, and the old handle is still refused. */
  SUCCEEDS(ashlar_buffer_destroy(floats));
  again = upload(ASHLAR_TYPE_F64, X, 9);
  FAILS(multiply(p->a, floats, p->y), ASHLAR_ERROR_DESTROYED, "x", "has been destroyed");
  FAILS(ashlar_buffer_destroy(floats), ASHLAR_ERROR_DESTROYED, "buffer", "has been destroyed");
  SUCCEEDS(ashlar_buffer_destroy(again));
  SUCCEEDS(ashlar_buffer_destroy(NULL));
}

static void names_bad_structure(const Problem* p) {
  const int32_t falling[] = {0, 4, 3}, beyond[] = {2, 3, 1};
  SUCCEEDS(ashlar_buffer_copy_from_host(p->offsets, ASHLAR_TYPE_I32, falling, 3, NULL));
  FAILS(multiply(p->a, p->x, p->y), ASHLAR_ERROR_INVALID_MATRIX, "",
        "row_offsets[2] is 3, but offsets must not decrease");
  SUCCEEDS(ashlar_buffer_copy_from_host(p->offsets, ASHLAR_TYPE_I32, OFFSETS, 3, NULL));
  SUCCEEDS(ashlar_buffer_copy_from_host(p->columns, ASHLAR_TYPE_I32, beyond, 3, NULL));
  FAILS(multiply(p->a, p->x, p->y), ASHLAR_ERROR_INVALID_MATRIX, "", "col_indices[1] is 3, which is out of range");
  SUCCEEDS(ashlar_buffer_copy_from_host(p->columns, ASHLAR_TYPE_I32, COLUMNS, 3, NULL));
}

/* The transpose of the transpose, through each of the other formats. */
static void transposes_each_format(const Problem* p) {
  const int32_t formats[] = {ASHLAR_FORMAT_CSR, ASHLAR_FORMAT_CSC, ASHLAR_FORMAT_COO};
  AshlarMatrix *flipped = NULL, *converted = NULL;
  AshlarBuffer* rows = NULL;
  SUCCEEDS(ashlar_matrix_transpose(p->a, &flipped));
  for (int i = 0; i < 3; ++i) {
    SUCCEEDS(ashlar_matrix_convert(flipped, formats[i], &converted));
    EXPECT(property(converted, ASHLAR_MATRIX_FORMAT) == formats[i] && property(converted, ASHLAR_MATRIX_ROWS) == 9);
    EXPECT((ashlar_matrix_part(converted, ASHLAR_PART_ROW_INDICES, &rows) == ASHLAR_OK) == (i > 0));
    SUCCEEDS(ashlar_buffer_destroy(rows));
    SUCCEEDS(ashlar_spmv(converted, p->x, p->y, ONE, ONE, ASHLAR_OPERATION_TRANSPOSE, NULL));
    EXPECT(holds_product_times(p->y, 4 + i));
    SUCCEEDS(ashlar_matrix_destroy(converted));
  }
  SUCCEEDS(ashlar_matrix_destroy(flipped));
}

static int32_t fetch_column(void* context, int64_t segment, int64_t local, int64_t global, void* result) {
  (void)context, (void)segment, (void)local;
  *(int32_t*)result = COLUMNS[global];
  return 0;
}

static int32_t add(void* context, void* total, const void* other) {
  (void)context;
  *(int32_t*)total += *(const int32_t*)other;
  return 0;
}

static int32_t keep_sum(void* context, int64_t segment, const void* result) {
  if (context) ((int32_t*)context)[segment] = *(const int32_t*)result;
  return context == NULL;
}

static void reduces_segments(const Problem* p) {
  const int32_t hundred = 100;
  int32_t sums[2] = {0, 0};
  AshlarBuffer* results = upload(ASHLAR_TYPE_I32, sums, 2);
  AshlarLightKernel kernel;
  SUCCEEDS(ashlar_light_kernel_default(&kernel));
  SUCCEEDS(ashlar_light_kernel_init(kernel, p->offsets, &kernel));
  SUCCEEDS(ashlar_reduce_segments(kernel, p->offsets, 0, 2, p->columns, results, ASHLAR_REDUCE_SUM_OF_SQUARES, NULL));
  SUCCEEDS(ashlar_buffer_copy_to_host(results, ASHLAR_TYPE_I32, sums, 2, NULL));
  EXPECT(kernel.threads_per_segment == 2 && sums[0] == 4 && sums[1] == 1);
  SUCCEEDS(ashlar_reduce_segments_with(p->offsets, 1, 2, sums, fetch_column, add, keep_sum, &hundred, 4));
  EXPECT(sums[0] == 4 && sums[1] == 101);
  FAILS(ashlar_reduce_segments_with(p->offsets, 0, 2, NULL, fetch_column, add, keep_sum, &hundred, 4),
        ASHLAR_ERROR_STOPPED, "a callback", "asked to stop");
  kernel.threads_per_segment = 3;
  FAILS(ashlar_reduce_segments(kernel, p->offsets, 0, 2, p->columns, results, 0, NULL), ASHLAR_ERROR_OUT_OF_RANGE,
        "threads_per_segment", "is 3");
  SUCCEEDS(ashlar_buffer_destroy(results));
}

/* The context counts the blocks that are out, and is set to -1 on release. */
static void* count_allocate(void* context, int32_t device, uint64_t bytes) {
  ++*(int*)context;
  return device == ASHLAR_DEVICE_CPU ? malloc(bytes) : NULL;
}

static void count_free(void* context, int32_t device, void* pointer, uint64_t bytes) {
  (void)device, (void)bytes;
  --*(int*)context;
  free(pointer);
}

static void count_release(void* context) { --*(int*)context; }

static void uses_the_callers_allocator(void) {
  const AshlarHostArrays arrays = {OFFSETS, 3, COLUMNS, 3, VALUES, 18, ASHLAR_TYPE_F64};
  AshlarAllocator* allocator = NULL;
  AshlarMatrix* a = NULL;
  int out = 0;
  SUCCEEDS(ashlar_allocator_create(&out, count_allocate, count_free, count_release, &allocator));
  SUCCEEDS(ashlar_allocator_set_default(allocator));
  SUCCEEDS(ashlar_allocator_destroy(allocator));
  SUCCEEDS(ashlar_bsr_from_host(ASHLAR_DEVICE_CPU, SHAPE, arrays, &a));
  SUCCEEDS(ashlar_allocator_set_default(NULL));
  EXPECT(out == 3);
  SUCCEEDS(ashlar_matrix_destroy(a));
  EXPECT(out == -1);
}

int main(void) {
  Problem p = {upload(ASHLAR_TYPE_I32, OFFSETS, 3), upload(ASHLAR_TYPE_I32, COLUMNS, 3),
               upload(ASHLAR_TYPE_F64, VALUES, 18), upload(ASHLAR_TYPE_F64, X, 9),
               upload(ASHLAR_TYPE_F64, X, 4),       NULL};
  SUCCEEDS(ashlar_bsr_create(SHAPE, 3, p.offsets, p.columns, p.values, &p.a));
  reads_each_property(&p);
  multiplies(&p);
  names_bad_arguments(&p);
  names_bad_structure(&p);
  EXPECT(holds_product_times(p.y, 3));
  transposes_each_format(&p);
  reduces_segments(&p);
  uses_the_callers_allocator();

  /* The matrix outlives the handles of its buffers, and the device has survived every mistake. */
  SUCCEEDS(ashlar_buffer_destroy(p.offsets));
  SUCCEEDS(ashlar_buffer_destroy(p.columns));
  SUCCEEDS(ashlar_buffer_destroy(p.values));
  SUCCEEDS(multiply(p.a, p.x, p.y));
  EXPECT(holds_product_times(p.y, 1));
  SUCCEEDS(ashlar_matrix_destroy(p.a));
  SUCCEEDS(ashlar_buffer_destroy(p.x));
  SUCCEEDS(ashlar_buffer_destroy(p.y));
  return summarise();
}
