namespace NVMathNet.Tests;

public class AssemblyTests
{
    [Fact]
    public void TripletsAreSortedAndSummedFromSpansOrBuffers()
    {
        int[] rows = [1, 0, 1], cols = [2, 1, 2];
        double[] values = [1, 2, 4];
        using DeviceBuffer<int> rowIndices = DeviceBuffer.From<int>(rows), colIndices = DeviceBuffer.From<int>(cols);
        using var stored = DeviceBuffer.From<double>(values);
        using var stream = new CudaStream();
        using var manager = new CountingManager();
        CsrMatrix<double>[] matrices =
        [
            SparseMatrix.FromTriplets<double>(2, 3, rows, cols, values),
            SparseMatrix.FromTriplets(2, 3, rowIndices, colIndices, stored, stream),
        ];
        foreach (CsrMatrix<double> a in matrices)
        {
            Assert.Equal([0, 1, 2], a.RowOffsets.ToArray());
            Assert.Equal([1, 2], a.ColIndices.ToArray());
            Assert.Equal([2, 5], a.Values.ToArray());
            int live = manager.Live;
            a.Dispose();
            Assert.Equal(live - 3, manager.Live);
        }

        Assert.Equal(0, manager.Live);
        Assert.Throws<ArgumentException>(
            "colIndices", () => SparseMatrix.FromTriplets<double>(2, 3, rows, [0], values));
        Assert.Contains(
            "colIndices[0] is 2",
            Assert.Throws<ArgumentException>(
                () => SparseMatrix.FromTriplets<double>(2, 2, rows, cols, values)).Message);
        Assert.Throws<NotSupportedException>(() => SparseMatrix.FromTriplets<int>(2, 3, rows, cols, rows));
    }

    [Fact]
    public void APlanReassemblesAndOwnsItsMatrix()
    {
        using var indices = DeviceBuffer.From<int>([0, -1, 0]);
        using var blocks = DeviceBuffer.From<float>([1, 0, 0, 1, 9, 9, 9, 9, 0, 2, 0, 0]);
        foreach (AssemblyPlan<float> plan
            in new AssemblyPlan<float>[] { new(1, 1, 2, 2, [0, -1, 0], [0, 0, 0]), new(1, 1, 2, 2, indices, indices) })
        {
            plan.Assemble([1, 2, 3, 4, 9, 9, 9, 9, 1, 1, 1, 1]);
            Assert.Equal([5, 9], Support.Product(plan.Matrix, [1f, 1]));
            plan.Assemble(blocks);
            Assert.Equal([3, 1], Support.Product(plan.Matrix, [1f, 1]));
            Assert.Throws<ArgumentException>("blocks", () => plan.Assemble([1f]));
            plan.Dispose();
            Assert.Throws<ObjectDisposedException>(() => plan.Assemble(blocks));
            Assert.Throws<ObjectDisposedException>(() => plan.Matrix.Validate());
        }
    }

    [Fact]
    public void FixedUnknownsMoveToTheRightHandSide()
    {
        using BsrMatrix<double> a = Support.Small();
        using var unknowns = DeviceBuffer.From<int>([1]);
        using DeviceBuffer<double> values = Support.Filled(1, 10), rhs = Support.Filled(4, 1);
        SparseMatrix.ApplyDirichlet(a, unknowns, values, rhs);
        Assert.Equal([1, 0, 0, 1, 5, 6, 7, 8], a.Values.ToArray());
        Assert.Equal([-19, 10, 1, 1], rhs.ToArray());
        Assert.Throws<ArgumentException>("rhs", () => SparseMatrix.ApplyDirichlet(a, unknowns, rhs, values));
    }

    [Fact]
    public void DenseCopiesAndDiagonalsAreWritten()
    {
        using BsrMatrix<double> a = Support.Small();
        using DeviceBuffer<double> all = new(16), diagonal = new(4), blocks = new(8);
        var dense = new DenseView<double>(all, 4, 4, DenseLayout.ColumnMajor);
        a.ToDense(dense);
        Assert.Equal([1, 3, 0, 0, 2, 4, 0, 0], all.ToArray()[..8]);
        using CsrMatrix<double> back = SparseMatrix.FromDense(dense);
        back.GetDiagonal(diagonal);
        back.GetBlockDiagonal(2, blocks);
        Assert.Equal([1, 4, 5, 8], diagonal.ToArray());
        Assert.Equal(a.Values.ToArray(), blocks.ToArray());
        Assert.Throws<ArgumentException>("buffer", () => new DenseView<double>(all, 4, 4, DenseLayout.RowMajor, 5));
        Assert.Throws<ArgumentOutOfRangeException>(
            "leadingDimension", () => new DenseView<double>(all, 2, 4, DenseLayout.RowMajor, 3));
        Assert.Throws<ArgumentNullException>("dense", () => a.ToDense(default));
        back.ColIndices.CopyFrom([9]);
        Assert.Contains("colIndices[0] is 9", Assert.Throws<ArgumentException>(() => back.Validate()).Message);
    }
}
