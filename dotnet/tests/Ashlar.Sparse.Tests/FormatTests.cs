using static NVMathNet.Sparse.SparseLinearAlgebra;
using static NVMathNet.Tests.Support;

namespace NVMathNet.Tests;

public class FormatTests
{
    private static readonly Complex s_i = Complex.ImaginaryOne;

    [Fact]
    public async Task EveryFormatTakesEveryOperation()
    {
        // [[1, 0, 2i], [0, 3, 0]], out of order and with the 3 in two parts.
        using var coo = new CooMatrix<Complex>(
            rows: 2, cols: 3, rowIndices: DeviceBuffer.From([1, 0, 1, 0]), colIndices: DeviceBuffer.From([1, 2, 1, 0]),
            values: DeviceBuffer.From([1, 2 * s_i, 2, 1]));
        using var csc = new CscMatrix<Complex>(
            rows: 2, cols: 3, colOffsets: DeviceBuffer.From([0, 1, 2, 3]), rowIndices: DeviceBuffer.From([0, 1, 0]),
            values: DeviceBuffer.From([1, 3, 2 * s_i]), nnz: 3);
        using CsrMatrix<Complex> csr = coo.ToCsr();
        using BsrMatrix<Complex> bsr = csr.ToBsr(2, 3);
        using DeviceBuffer<Complex> x = DeviceBuffer.From<Complex>([1, 10]), y = new(3);
        foreach (ISparseMatrix<Complex> a in new ISparseMatrix<Complex>[] { coo, csc, csr, bsr })
        {
            Assert.Equal([1 + (200 * s_i), 30], Product(a, [1, 10, 100]));
            await SpMVAsync(a, x, y, transpose: true);
            Assert.Equal([1, 30, 2 * s_i], y.ToArray());
            using var plan = new SpmvPlan<Complex>(a, new() { Operation = MatrixOperation.ConjugateTranspose });
            plan.Execute(x, y);
            Assert.Equal([1, 30, -2 * s_i], y.ToArray());
        }

        using CscMatrix<Complex> byColumns = csr.ToCsc();
        using CooMatrix<Complex> listed = csr.ToCoo();
        Assert.Equal(csc.ColOffsets.ToArray(), byColumns.ColOffsets.ToArray());
        Assert.Equal(csc.RowIndices.ToArray(), byColumns.RowIndices.ToArray());
        Assert.Equal([0, 0, 1], listed.RowIndices.ToArray());
        Assert.Equal((2, 3, 3, 4), (byColumns.Rows, byColumns.Cols, listed.NNZ, coo.NNZ));
    }

    [Fact]
    public void AnEmptyListIsAZeroMatrix()
    {
        using var a = new CooMatrix<float>(2, 1, new(1), new(1), new(1), nnz: 0);
        Assert.Equal([0, 0], Product(a, [float.NaN]));
    }

    [Fact]
    public void EveryOptionGivesTheProduct()
    {
        using BsrMatrix<double> blocks = Small();
        using CsrMatrix<double> a = blocks.ToCsr();
        using DeviceBuffer<double> x = Filled(4, 1), y = new(4);
        var custom = new MergePathPolicy
        {
            BlockThreads = 32,
            DirectLoadNonzeros = true,
            ValuesLoadModifier = CacheLoadModifier.Cs,
        };
        (SpmvOptions Options, string OnGpu, string OnCpu)[] cases =
        [
            (new() { Algorithm = SpmvAlgorithm.MergePath }, "merge_path_128x7_staged", "merge path"),
            (
                new() { Policy = custom with { ScanAlgorithm = BlockScanAlgorithm.Raking } },
                "32x7_direct_0_0030",
                "merge path"),
            (new() { Algorithm = SpmvAlgorithm.Light }, "2 lane", "light"),
            (
                new() { LightKernel = new() { ThreadsMapping = LightThreadsMapping.Constant, ThreadsPerSegment = 64 } },
                "64 lane",
                "light"),
            (new() { Measure = true, Repack = false }, "measured", "measured"),
        ];
        foreach ((SpmvOptions options, string onGpu, string onCpu) in cases)
        {
            using var plan = new SpmvPlan<double>(a, options);
            y.Clear();
            plan.Execute(x, y);
            Assert.Equal([3, 7, 11, 15], y.ToArray());
            Assert.Contains(OnGpu ? onGpu : onCpu, plan.Description);
        }
    }

    [Fact]
    public void ADeclaredSymmetricMatrixNeedsNoTranspose()
    {
        using var a = SparseMatrix.FromCsr<double>(2, 2, [0, 2, 4], [0, 1, 0, 1], [1, 2, 2, 3]);
        using var oblong = SparseMatrix.FromCsr<double>(1, 2, [0, 1], [1], [1]);
        var options = new SpmvOptions { Operation = MatrixOperation.Transpose };
        using SpmvPlan<double> sorted = new(a, options), declared = new(a, options with { Symmetric = true });
        Assert.Contains("transposed", sorted.Description);
        Assert.DoesNotContain("transposed", declared.Description);
        Assert.Throws<ArgumentException>(() => new SpmvPlan<double>(oblong, new() { Symmetric = true }));
    }

    [Fact]
    public void RepackingCanBeForbidden()
    {
        const int Rows = 1 << 19;
        using var a = SparseMatrix.FromCsr<float>(
            Rows,
            2,
            [.. Enumerable.Range(0, Rows + 1).Select(row => 2 * row)],
            [.. Enumerable.Range(0, 2 * Rows).Select(i => i % 2)],
            new float[2 * Rows]);
        using SpmvPlan<float> packed = new(a), unpacked = new(a, new() { Repack = false });
        Assert.Contains("dense 2x2 blocks", packed.Description);
        Assert.True(unpacked.WorkspaceBytes * 100 < packed.WorkspaceBytes);
    }
}
