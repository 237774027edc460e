using System.Diagnostics;
using System.Numerics;

namespace Ashlar.Demo;

internal static class Solving
{
    /// <summary>
    /// Solves by iteration from the guess in x, with a line for each two powers of ten that the residual falls.
    /// </summary>
    public static async Task<bool> Iterate<T>(
        ISparseMatrix<T> a, KrylovMethod method, Preconditioner preconditioner, DeviceBuffer<T> b, DeviceBuffer<T> x)
        where T : unmanaged, INumberBase<T>
    {
        Console.WriteLine($"Solver     {method} with {preconditioner}");
        var clock = Stopwatch.StartNew();
        using var solver =
            new IterativeSolver<T>(a, new() { Method = method, Preconditioner = preconditioner, MaxIterations = 3000 });
        SolveResult result = await solver.SolveAsync(b, x, new Printer());
        Console.WriteLine(
            $"Result     {result.Status} after {result.Iterations} iterations and "
                + $"{clock.Elapsed.TotalMilliseconds:F0} ms");
        Console.WriteLine($"Residual   {result.RelativeResidual:0.0e0}");
        return result.Converged;
    }

    /// <summary>Solves A x = b by iteration, or by factorising if that fails.</summary>
    public static async Task AnyWay<T>(CsrMatrix<T> a, DeviceBuffer<T> b)
        where T : unmanaged, INumberBase<T>
    {
        using DeviceBuffer<T> x = new(a.Cols), residual = new(a.Rows);
        try
        {
            if (await Iterate(a, KrylovMethod.Gmres, Preconditioner.Ilu0, b, x))
            {
                return;
            }
        }
        catch (ArgumentException error)
        {
            Console.WriteLine($"Result     {error.Message}");
        }

        Console.WriteLine("Solver     LU, on the host");
        using var direct = new SparseDirectSolver<T>(a);
        try
        {
            direct.Solve(b, x);
        }
        catch (InvalidOperationException error)
        {
            Console.WriteLine($"Result     {error.Message}");
            return;
        }

        SparseLinearAlgebra.SpMV(a, x, residual);
        VectorOps.Axpby(T.One, b, -T.One, residual);
        Console.WriteLine($"Residual   {VectorOps.Norm(residual) / VectorOps.Norm(b):0.0e0}");
    }

    private sealed class Printer : IProgress<SolveResult>
    {
        private double _next = double.PositiveInfinity;

        public void Report(SolveResult value)
        {
            if (value.Status == SolveStatus.Running && value.RelativeResidual < _next)
            {
                Console.WriteLine($"           {value.RelativeResidual,7:0.0e0} after {value.Iterations} iterations");
                _next = value.RelativeResidual / 100;
            }
        }
    }
}
