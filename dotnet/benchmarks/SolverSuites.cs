using CSparse;
using CSparse.Double.Factorization;
using CSparse.Storage;
using MathNet.Numerics.LinearAlgebra;
using MathNet.Numerics.LinearAlgebra.Double.Solvers;
using MathNet.Numerics.LinearAlgebra.Solvers;

namespace Ashlar.Benchmarks;

/// <summary>
/// The product, the iterative solve and the direct solve. A solve's time includes all its set-up, and its error is the
/// relative residual.
/// </summary>
internal static class SolverSuites
{
    private const double Tolerance = 1e-8;

    public static void Product(Report report)
    {
        const int Calls = 20;
        using CsrMatrix<double> a = Triplets.Mesh27(58).ToCsr();
        var system = new HostSystem(a);
        using DeviceBuffer<double> x = DeviceBuffer.From<double>(system.X), y = new(a.Rows);
        using var plan = new SpmvPlan<double>(a);
        MathNet.Numerics.LinearAlgebra.Vector<double> input = CreateVector.Dense(system.X);
        MathNet.Numerics.LinearAlgebra.Vector<double> output = CreateVector.Dense<double>(system.X.Length);
        Way Time(string name, Action multiply, Func<double[]> result)
        {
            Way way = Report.Time(
                name,
                () => Enumerable.Range(0, Calls).Count(_ => { multiply(); return true; }),
                _ => 1 + system.Distance(result()),
                1);
            output.Clear();
            return way with { Ms = way.Ms / Calls };
        }

        Way own = Time("Ashlar", () => plan.Execute(x, y), y.ToArray);
        report.Add("mesh27-f64", own.Ms, own.Error, [
            Time("mathnet", () => system.MathNet.Multiply(input, output), output.ToArray),
            Time("csparse", () => system.CSparse.Multiply(system.X, output.AsArray()), output.ToArray)]);
    }

    /// <summary>Each side's best method with Jacobi's preconditioner. CSparse.NET has no iterative solver.</summary>
    public static void Iterative(Report report) => ForEachMatrix(["bcsstk16", "bcsstk18"], (name, a, system) =>
    {
        Way own = system.Time("Ashlar", x =>
        {
            using var solver = new IterativeSolver<double>(
                a,
                new()
                {
                    Method = KrylovMethod.ConjugateGradient,
                    Preconditioner = Preconditioner.Jacobi,
                    Tolerance = Tolerance,
                });
            solver.Solve(system.B, x);
        });
        Way mathNet = system.Time("mathnet-bicgstab", x => new BiCgStab().Solve(
            system.MathNet,
            CreateVector.Dense(system.B),
            CreateVector.Dense(x),
            new Iterator<double>(
                new IterationCountStopCriterion<double>(10_000), new ResidualStopCriterion<double>(Tolerance)),
            new DiagonalPreconditioner()));
        report.Add(name, own.Ms, own.Error, [mathNet], largestError: 10 * Tolerance);
    });

    /// <summary>Cholesky for the definite matrices, and else LU. Math.NET has no sparse factorisation.</summary>
    public static void Direct(Report report) =>
        ForEachMatrix(["bcsstk16", "bcsstk18", "sherman2", "memplus", "wang4"], (name, a, system) =>
    {
        const ColumnOrdering Ordering = ColumnOrdering.MinimumDegreeAtPlusA;
        bool isDefinite = name.StartsWith("bcsstk", StringComparison.Ordinal);
        Way own = system.Time("Ashlar", x =>
        {
            using var solver = new SparseDirectSolver<double>(
                a, new() { Structure = isDefinite ? SparseMatrixStructure.SymmetricPositiveDefinite : default });
            using var both = DeviceBuffer.From<double>(system.B);
            solver.Solve(both, both);
            both.CopyTo(x);
        });
        Way csparse = isDefinite
            ? system.Time("csparse-cholesky", x => SparseCholesky.Create(system.CSparse, Ordering).Solve(system.B, x))
            : system.Time("csparse-lu", x => SparseLU.Create(system.CSparse, Ordering, 0.001).Solve(system.B, x));
        report.Add(name, own.Ms, own.Error, [csparse]);
    });

    private static void ForEachMatrix(string[] names, Action<string, CsrMatrix<double>, HostSystem> measure)
    {
        string data = Environment.GetEnvironmentVariable("ASHLAR_TEST_DATA")
            ?? throw new InvalidOperationException("This suite needs ASHLAR_TEST_DATA.");
        foreach (string name in names)
        {
            using CsrMatrix<double> a = MatrixMarket.Read<double>(Path.Combine(data, "matrices", $"{name}.mtx.gz"));
            measure(name, a, new HostSystem(a));
        }
    }

    /// <summary>A matrix in each peer's own form, with B = A X.</summary>
    private sealed class HostSystem
    {
        private readonly int[] _offsets, _columns;
        private readonly double[] _values;

        public HostSystem(CsrMatrix<double> a)
        {
            int size = (int)a.Rows;
            _offsets = a.RowOffsets.ToArray();
            _columns = a.ColIndices.ToArray();
            _values = a.Values.ToArray();
            MathNet = CreateMatrix.SparseFromCompressedSparseRowFormat(
                size, size, _values.Length, _offsets, _columns, _values);
            CSparse = new CSparse.Double.SparseMatrix(size, size, _values, _columns, _offsets).Transpose();
            X = [.. Enumerable.Range(0, size).Select(j => 1 + (j % 7 / 8.0))];
            B = Times(X);
        }

        public MathNet.Numerics.LinearAlgebra.Matrix<double> MathNet { get; }

        public CompressedColumnStorage<double> CSparse { get; }

        public double[] X { get; }

        public double[] B { get; }

        /// <summary>|y - B| / |B|.</summary>
        public double Distance(double[] y) =>
            Math.Sqrt(y.Zip(B, (found, b) => Math.Pow(found - b, 2)).Sum() / B.Sum(b => b * b));

        public Way Time(string name, Action<double[]> solve) => Report.Time(
            name,
            () =>
            {
                double[] x = new double[X.Length];
                solve(x);
                return x;
            },
            x => 1 + Distance(Times(x)),
            1);

        private double[] Times(double[] x) =>
            [
                .. Enumerable.Range(0, x.Length).Select(
                    row =>
                        Enumerable.Range(
                            _offsets[row],
                            _offsets[row + 1] - _offsets[row]).Sum(entry => _values[entry] * x[_columns[entry]])),
            ];
    }
}
