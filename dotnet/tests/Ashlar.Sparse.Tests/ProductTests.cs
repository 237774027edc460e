using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public class ProductTests
{
    public static MatrixTheoryData<int, int, bool> Blocks => new([1, 2, 3, 7, 40], [1, 3, 8, 33], [false, true]);

    [Theory]
    [MemberData(nameof(Blocks))]
    public async Task EveryTypeMatchesADenseProduct(int height, int width, bool columnMajor)
    {
        await Check<float>(height, width, columnMajor, z => (float)z.Real);
        await Check<double>(height, width, columnMajor, z => z.Real);
        await Check<Half>(height, width, columnMajor, z => (Half)z.Real);
        await Check<Complex>(height, width, columnMajor, z => z);
    }

    [Fact]
    public async Task AProgramWrittenForNVMathNetRuns()
    {
        CudaDevice.Get(deviceId: CudaDevice.GetCurrent().DeviceId).SetAsCurrent();
        await using var stream = new CudaStream(nonBlocking: true);
        using DeviceBuffer<int> offsets = new(length: 2), columns = new(length: 1, allocate: true);
        using DeviceBuffer<float> values = new(4), x = new(4), y = new(2);
        using var matrix = new BsrMatrix<float>(
            blockRows: 1, blockCols: 2, rowBlockDim: 2, colBlockDim: 2,
            rowOffsets: offsets, colIndices: columns, values: values, columnMajorBlocks: true);
        offsets.CopyFrom(source: [0, 1]);
        columns.CopyFrom([1], stream: stream);
        await values.CopyFromAsync(source: [1, 2, 3, 4], stream: stream, ct: default);
        x.CopyFrom([0, 0, 1, 10]);

        await SpMVAsync(matrix: matrix, x: x, y: y, alpha: 2f, beta: 0f, transpose: false, stream: stream, ct: default);
        await SpMVAsync(matrix, x, y, alpha: -1f);
        await SpMVAsync(matrix, x, y, 1, 3);
        float[] result = new float[2];
        await y.CopyToAsync(destination: result, stream: stream);

        Assert.Equal([-62, -84], result);
        Assert.Equal((1, 2, 1, 2, 4), (matrix.BlockRows, matrix.BlockCols, matrix.BlockNNZ, matrix.Rows, matrix.Cols));
        Assert.Equal((2, 2, true), (matrix.RowBlockDim, matrix.ColBlockDim, matrix.ColumnMajorBlocks));
        Assert.Equal((offsets, columns, values), (matrix.RowOffsets, matrix.ColIndices, matrix.Values));
    }

    [Fact]
    public void EmptyMatricesOnlyScaleY()
    {
        using var bsr = new BsrMatrix<double>(1, 1, 2, 2, DeviceBuffer.From([0, 0]), new(1), new(1), blockNnz: 0);
        using var csr = SparseMatrix.FromCsr<double>(2, 0, [0, 0, 0], [], []);
        using DeviceBuffer<double> x = Filled(2, double.NaN), y = Filled(2, 5);
        SpMV(bsr, x, y, beta: 2);
        SpMV(csr, x, y, beta: 3);
        Assert.Equal([30, 30], y.ToArray());
        Assert.Equal((0, 0, 1), (bsr.BlockNNZ, csr.NNZ, csr.Values.Length));
    }

    [Fact]
    public void RewritesReachPlainCallsAndPlans()
    {
        using BsrMatrix<double> a = Small();
        using SpmvPlan<double> plan = new(a), clone = plan.Clone();
        using DeviceBuffer<double> x = Filled(4, 1), y = new(4);
        Assert.Equal([3, 7, 11, 15], Product(a, [1, 1, 1, 1]));

        a.RowOffsets.CopyFrom([0, 2, 2]);
        clone.Execute(x, y);
        Assert.Equal([14, 22, 0, 0], y.ToArray());

        using var unseen = DeviceBuffer.Wrap<int>(a.RowOffsets.PointerAsInt, 3);
        unseen.CopyFrom([0, 0, 2]);
        plan.Refresh();
        plan.Execute(x, y);
        Assert.Equal([0, 0, 14, 22], y.ToArray());
        Assert.Equal([0, 0, 14, 22], Product(a, [1, 1, 1, 1]));
        Assert.StartsWith("2x2 blocks of f64", plan.Description);
        Assert.InRange(plan.WorkspaceBytes, 0, 1024);
    }

    [Fact]
    public void RunsAllocateNoManagedMemory()
    {
        using BsrMatrix<double> a = Small();
        using var plan = new SpmvPlan<double>(a);
        using DeviceBuffer<double> x = Filled(4, 1), y = new(4);
        plan.Execute(x, y);
        SpMV(a, x, y);
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int run = 0; run < 100; run++)
        {
            plan.Execute(x, y, 2, 1);
            SpMV(a, x, y);
        }

        Assert.Equal(0, GC.GetAllocatedBytesForCurrentThread() - before);
    }

    [Fact]
    public void ConversionsKeepTheMatrix()
    {
        using var csr = SparseMatrix.FromCsr<double>(2, 3, [0, 3, 4, -1], [2, 0, 2, 1, -1], [1, 2, 3, 4, -1]);
        using BsrMatrix<double> bsr = csr.ToBsr(2, 2, columnMajorBlocks: true), flipped = bsr.Transpose();
        using CsrMatrix<double> back = bsr.ToCsr(), transposed = csr.Transpose();
        Assert.Equal([2, 0, 0, 4, 4, 0, 0, 0], bsr.Values.ToArray());
        Assert.Equal([2, 0, 4, 0, 0, 4, 0, 0], back.Values.ToArray());
        Assert.Equal([2, 40, 4], Product(transposed, [1, 10]));
        Assert.Equal([2, 40, 4, 0], Product(flipped, [1, 10]));

        using BsrMatrix<double> small = Small();
        using CsrMatrix<double> entries = small.ToCsr();
        Assert.Equal((2, 2), entries.SuggestBlockSize());
    }

    private static async Task Check<T>(int height, int width, bool columnMajor, Func<Complex, T> convert)
        where T : unmanaged, INumberBase<T>
    {
        var random = new Random(height + width);
        Complex Draw() => new(random.Next(-2, 3), typeof(T) == typeof(Complex) ? random.Next(-2, 3) : 0);
        Complex[] Many(int count) => [.. Enumerable.Range(0, count).Select(_ => Draw())];
        int[] offsets = [0, 0, 3, 4], columns = [2, 0, 2, 1];
        Complex[] values = Many(4 * height * width), input = Many(3 * width), start = Many(3 * height);
        Complex alpha = Draw() + 3;
        Complex beta = Draw() - 3;

        var exact = new Complex[3 * height];
        for (int i = 0; i < values.Length; i++)
        {
            (int block, int within) = Math.DivRem(i, height * width);
            (int r, int c) = columnMajor ? (within % height, within / height) : Math.DivRem(within, width);
            exact[((block < 3 ? 1 : 2) * height) + r] += values[i] * input[(columns[block] * width) + c];
        }

        using var a =
            SparseMatrix.FromBsr<T>(3, 3, height, width, offsets, columns, [.. values.Select(convert)], columnMajor);
        using var x = DeviceBuffer.From<T>([.. input.Select(convert)]);
        using var y = DeviceBuffer.From<T>([.. start.Select(_ => convert(double.NaN))]);
        await SpMVAsync(a, x, y);
        Assert.Equal(exact.Select(convert), y.ToArray());

        using var plan = new SpmvPlan<T>(a, new SpmvOptions());
        foreach (bool planned in new[] { false, true })
        {
            y.CopyFrom([.. start.Select(convert)]);
            await (
                planned
                    ? plan.ExecuteAsync(x, y, convert(alpha), convert(beta))
                    : SpMVAsync(a, x, y, convert(alpha), convert(beta)));
            Assert.Equal(exact.Zip(start, (sum, old) => convert((alpha * sum) + (beta * old))), y.ToArray());
        }
    }
}
