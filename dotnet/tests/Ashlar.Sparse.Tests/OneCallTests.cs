namespace NVMathNet.Tests;

public class OneCallTests
{
    [Fact]
    public async Task SolveTakesBuffersAndSpans()
    {
        using BsrMatrix<double> a = Support.Small();
        double[] x = [5, 11, 39, 53];
        using DeviceBuffer<double> b = DeviceBuffer.From<double>(x);
        SolveReport onHost = SparseLinearAlgebra.Solve(a, x, x);
        SolveReport onDevice = await SparseLinearAlgebra.SolveAsync(a, b, b, ct: TestContext.Current.CancellationToken);
        Assert.Equal([1, 2, 3, 4], x.Select(value => Math.Round(value, 10)));
        Assert.Equal(x, b.ToArray());
        Assert.Equal(onHost, onDevice);
        Assert.True(onHost.Result.Converged);
        Assert.Contains("LU", onHost.Description, StringComparison.Ordinal);
    }

    [Fact]
    public void SolveExplainsWhatItCannotDo()
    {
        using var singular = SparseMatrix.FromTriplets<float>(2, 2, [0], [0], [1]);
        using var wide = SparseMatrix.FromTriplets<float>(1, 2, [0], [0], [1]);
        float[] x = [1, 1];
        Exception error = Assert.Throws<InvalidOperationException>(() => SparseLinearAlgebra.Solve(singular, x, x));
        Assert.Contains("unknown 1", error.Message, StringComparison.Ordinal);
        error = Assert.Throws<ArgumentException>(() => SparseLinearAlgebra.Solve(wide, x, x));
        Assert.Contains("least squares", error.Message, StringComparison.Ordinal);
        Assert.Throws<ArgumentOutOfRangeException>(
            () => SparseLinearAlgebra.Solve(singular, x, x, new() { Tolerance = -1 }));
        Assert.Equal([1, 1], x);
    }

    [Theory]
    [InlineData(0, false, 1, 2)]
    [InlineData(0, true, 2.5, 1.25)]
    [InlineData(2, false, 5.0 / 9, 10.0 / 9)]
    public async Task LeastSquaresFollowsItsOptions(double damping, bool scales, double first, double second)
    {
        using var a = SparseMatrix.FromTriplets<double>(1, 2, [0, 0], [0, 1], [1, 2]);
        using DeviceBuffer<double> b = Support.Filled(1, 5), x = new(2);
        LeastSquaresOptions options = new() { Damping = damping, ScaleColumns = scales };
        SolveResult unsolved = SparseLinearAlgebra.LeastSquares(a, b, x, options with { MaxIterations = 0 });
        Assert.Equal(new(SolveStatus.IterationLimit, 0, 1), unsolved);
        SolveResult result =
            await SparseLinearAlgebra.LeastSquaresAsync(a, b, x, options, ct: TestContext.Current.CancellationToken);
        Assert.True(result.Converged);
        Assert.Equal([first, second], x.ToArray(), (exact, found) => Math.Abs(exact - found) < 1e-12);
    }
}
