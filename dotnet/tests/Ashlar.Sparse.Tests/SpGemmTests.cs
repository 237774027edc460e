namespace NVMathNet.Tests;

public class SpGemmTests
{
    /// <summary>[[1, 2], [0, 3]].</summary>
    private static CsrMatrix<double> Upper() => SparseMatrix.FromCsr<double>(2, 2, [0, 2, 3], [0, 1, 1], [1, 2, 3]);

    [Fact]
    public async Task ProductsAreWholeOrMasked()
    {
        using CsrMatrix<double> a = Upper(), mask = a.Transpose();
        using CsrMatrix<double> square = await SparseLinearAlgebra.SpGemmAsync(a, a, alpha: 2);
        using CsrMatrix<double> masked = SparseLinearAlgebra.MaskedSpGemm(a, a, mask);
        Assert.Equal([2, 16, 18], square.Values.ToArray());
        Assert.Equal([0, 0, 1], masked.ColIndices.ToArray());
        Assert.Equal([1, 0, 9], masked.Values.ToArray());
        Assert.True(SparseLinearAlgebra.SpGemmAsync(a, a, ct: new CancellationToken(canceled: true)).IsCanceled);

        using CsrMatrix<double> other = Support.Identity(3);
        Assert.Throws<ArgumentException>("b", () => SparseLinearAlgebra.SpGemm(a, other));
        Assert.Throws<ArgumentNullException>("a", () => SparseLinearAlgebra.SpGemm(null!, other));
        other.Dispose();
        Assert.Equal(
            "mask",
            Assert.Throws<ObjectDisposedException>(() => SparseLinearAlgebra.MaskedSpGemm(a, a, other)).ObjectName);
    }

    [Fact]
    public void APlanFollowsNewValuesAndRefusesANewPattern()
    {
        using CsrMatrix<double> a = Upper();
        using var plan = new SpGemmPlan<double>(a, a);
        a.Values.CopyFrom([2, 1, 0]);
        plan.Execute(alpha: -1);
        Assert.Equal([-4, -2, 0], plan.Matrix.Values.ToArray());
        a.ColIndices.CopyFrom([0, 1, 0]);
        Assert.Throws<InvalidOperationException>(() => plan.Execute());
    }
}
