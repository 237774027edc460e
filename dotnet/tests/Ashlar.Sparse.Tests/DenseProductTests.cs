namespace NVMathNet.Tests;

public class DenseProductTests
{
    [Fact]
    public async Task PackedOperandsAreColumnMajor()
    {
        using BsrMatrix<double> a = Support.Small();
        using DeviceBuffer<double> b = DeviceBuffer.From<double>([1, 0, 0, 0, 0, 0, 1, 1]);
        using DeviceBuffer<double> c = Support.Filled(9, double.NaN);
        await SparseLinearAlgebra.SpMMAsync(a, b, c, n: 2);
        Assert.Equal([1, 3, 0, 0, 0, 0, 11, 15, double.NaN], c.ToArray());
        SparseLinearAlgebra.SpMM(a, b, c, 2, alpha: 2, beta: -1, transpose: true);
        Assert.Equal([1, 1, 0, 0, 0, 0, 13, 13, double.NaN], c.ToArray());
        Assert.Throws<ArgumentException>("b", () => SparseLinearAlgebra.SpMM(a, b, c, 3));
        Assert.Throws<ArgumentOutOfRangeException>("n", () => SparseLinearAlgebra.SpMM(a, b, c, -1));
        Assert.Throws<ArgumentException>("c", () => SparseLinearAlgebra.SpMM(a, b, b, 2));
    }

    [Theory]
    [InlineData(DenseLayout.RowMajor, DenseLayout.RowMajor, new[] { 1f, 2, 3, 4 })]
    [InlineData(DenseLayout.RowMajor, DenseLayout.ColumnMajor, new[] { 1f, 3, 2, 4 })]
    [InlineData(DenseLayout.ColumnMajor, DenseLayout.RowMajor, new[] { 1f, 3, 2, 4 })]
    [InlineData(DenseLayout.ColumnMajor, DenseLayout.ColumnMajor, new[] { 1f, 2, 3, 4 })]
    public async Task APlanTakesEachPairOfLayouts(DenseLayout input, DenseLayout output, float[] expected)
    {
        using var identity = SparseMatrix.FromCsr<float>(2, 2, [0, 1, 2], [0, 1], [1, 1]);
        using DeviceBuffer<float> b = DeviceBuffer.From<float>([1, 2, 3, 4]), c = new(4);
        using var plan = new SpmmPlan<float>(identity, new() { Operation = MatrixOperation.Transpose });
        using SpmmPlan<float> clone = plan.Clone();
        clone.Refresh();
        await clone.ExecuteAsync(new(b, 2, 2, input), new(c, 2, 2, output));
        Assert.Equal(expected, c.ToArray());
        Assert.Contains("transposed", plan.Description);
        Assert.True(plan.WorkspaceBytes > 0);
    }

    [Fact]
    public async Task SamplesAreSetAtTheStoredPositions()
    {
        using BsrMatrix<double> c = Support.Small();
        using var v = DeviceBuffer.From<double>([1, 2, 3, 4]);
        await SparseLinearAlgebra.SddmmAsync(v, v, c, k: 1, beta: 1);
        Assert.Equal([2, 4, 5, 8, 14, 18, 19, 24], c.Values.ToArray());
        SparseLinearAlgebra.Sddmm(
            new DenseView<double>(v, 4, 1, DenseLayout.RowMajor), new(v, 1, 4, DenseLayout.RowMajor), c, alpha: 2);
        Assert.Equal([2, 4, 4, 8, 18, 24, 24, 32], c.Values.ToArray());
        Assert.Throws<ArgumentException>("a", () => SparseLinearAlgebra.Sddmm(v, v, c, 2));
    }
}
