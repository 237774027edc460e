namespace NVMathNet.Tests;

public class EigenTests
{
    private const int Size = 300;

    [Fact]
    public void EachPartOfTheSpectrumHasItsValuesAndVectors()
    {
        using CsrMatrix<double> a = Steps();
        using CsrMatrix<double> mass = Steps(_ => 4);
        using EigenResult<double> lowest = SparseEigen.Lowest(a, 2, mass);
        using EigenResult<double> highest = SparseEigen.Highest(a, 2);
        using EigenResult<double> nearest = SparseEigen.Nearest(a, 7, 3);
        AssertValues([0.25, 0.5], lowest.Values);
        AssertValues([Size - 1, Size], highest.Values);
        AssertValues([6, 7, 8], nearest.Values);
        Assert.True(lowest.Converged && lowest.Iterations > 0 && lowest.Residuals.Max() <= 1e-6);
        Assert.Equal((Size, 2), (lowest.Vectors.Rows, lowest.Vectors.Cols));
        Assert.Equal(0.5, lowest.Vectors.Buffer.ToArray()[Size + 1], 1e-6);
        lowest.Dispose();
        Assert.Throws<ObjectDisposedException>(() => lowest.Vectors.Buffer.ToArray());
    }

    [Fact]
    public async Task OperatorsAndOptionsReachTheMethods()
    {
        using CsrMatrix<double> a = Steps(), inverse = Steps(row => 1.0 / (row + 1));
        using LinearOperator<double> k = LinearOperator.Create<double>(
            Size, Size, (x, y) => SparseLinearAlgebra.SpMV(a, x, y), (x, y) => SparseLinearAlgebra.SpMV(a, x, y));
        using LinearOperator<double> preconditioner = LinearOperator.From(inverse);
        EigenOptions<double> options = new() { Preconditioner = preconditioner, Tolerance = 1e-10 };
        List<SolveResult> reports = [];
        using EigenResult<double> modes = await SparseEigen.LowestAsync(
            k, 3, options: options, progress: new Handler(reports.Add), ct: TestContext.Current.CancellationToken);
        Assert.Contains("preconditioned LOBPCG", modes.Description, StringComparison.Ordinal);
        Assert.Equal(new(SolveStatus.Converged, modes.Iterations, modes.Residuals.Max()), reports[^1]);
        Assert.InRange(modes.Residuals.Max(), 0, 1e-10);

        using EigenResult<double> brief = SparseEigen.Lowest(k, 3, options: new() { MaxIterations = 2 });
        Assert.Equal((SolveStatus.IterationLimit, 2), (brief.Status, brief.Iterations));
        using SvdResult<double> triplets = SparseEigen.Svd(k, 2, new() { Guess = modes.Vectors });
        AssertValues([Size, Size - 1], triplets.Values);
    }

    [Fact]
    public void SingularVectorsHaveTheLengthsOfTheirSides()
    {
        using var a = SparseMatrix.FromTriplets<Complex>(3, 2, [0, 2], [1, 0], [new(0, 2), 3]);
        using SvdResult<Complex> found = SparseEigen.Svd(a, 2);
        AssertValues([3, 2], found.Values);
        Assert.Equal((3, 2), (found.U.Rows, found.V.Rows));
        Assert.Equal(0, Complex.Abs(found.U.Buffer.ToArray()[3] - Complex.ImaginaryOne), 1e-12);
    }

    [Fact]
    public async Task FailuresReachTheCaller()
    {
        using CsrMatrix<double> a = Steps(), indefinite = Steps(row => row - 0.5);
        Assert.Equal("mass", Assert.Throws<ArgumentException>(() => SparseEigen.Lowest(a, 1, indefinite)).ParamName);
        Assert.Throws<ArgumentOutOfRangeException>(() => SparseEigen.Lowest(a, int.MaxValue));
        Assert.Throws<ArgumentOutOfRangeException>(() => SparseEigen.Svd(a, -1));
        Assert.Throws<ArgumentNullException>(() => SparseEigen.Svd((LinearOperator<double>)null!, 1));
        using LinearOperator<double> broken =
            LinearOperator.Create<double>(Size, Size, (_, _) => throw new FormatException());
        Assert.Throws<FormatException>(() => SparseEigen.Lowest(broken, 1));

        using CancellationTokenSource source = new();
        Task cancelled = SparseEigen.HighestAsync(a, 4, progress: new Handler(_ => source.Cancel()), ct: source.Token);
        await Assert.ThrowsAnyAsync<OperationCanceledException>(() => cancelled);
        Assert.True(cancelled.IsCanceled);
        await Assert.ThrowsAsync<FormatException>(() => SparseEigen.SvdAsync(
            a, 4, progress: new Handler(_ => throw new FormatException()), ct: TestContext.Current.CancellationToken));
    }

    /// <summary>A diagonal matrix, by default of 1, 2, 3 and so on.</summary>
    private static CsrMatrix<double> Steps(Func<int, double>? value = null)
    {
        int[] rows = [.. Enumerable.Range(0, Size)];
        return SparseMatrix.FromTriplets<double>(Size, Size, rows, rows, [.. rows.Select(value ?? (row => row + 1))]);
    }

    private static void AssertValues(double[] expected, double[] found) =>
        Assert.Equal(expected, found, (a, b) => Math.Abs(a - b) < 1e-6);
}
