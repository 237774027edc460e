namespace Ashlar.Demo;

/// <summary>A steel beam of cubic elements, clamped at one end and bending under its own weight.</summary>
internal static class Elasticity
{
    private const double Length = 4, Young = 210e9, Poisson = 0.3, Weight = 7850 * 9.81;

    /// <summary>
    /// The beam has so many elements across its height and its width, and four times as many along it.
    /// </summary>
    public static async Task Run(int across)
    {
        int along = 4 * across;
        double side = Length / (4 * across);
        int nodes = (along + 1) * (across + 1) * (across + 1);
        int elements = along * across * across;
        int Node(int element, int corner)
        {
            int x = (element / (across * across)) + (corner & 1);
            int y = (element / across % across) + ((corner >> 1) & 1);
            int z = (element % across) + (corner >> 2);
            return (((x * (across + 1)) + y) * (across + 1)) + z;
        }

        // Each element gives a 3x3 block for each pair of its eight nodes, and an eighth of its weight to each node.
        int[] rows = new int[64 * elements], columns = new int[64 * elements];
        double[] stiffness = Stiffness(side);
        double[] blocks = new double[stiffness.Length * elements];
        double[] load = new double[3 * nodes];
        for (int element = 0; element < elements; element++)
        {
            stiffness.CopyTo(blocks, stiffness.Length * element);
            for (int pair = 0; pair < 64; pair++)
            {
                (rows[(64 * element) + pair], columns[(64 * element) + pair]) =
                    (Node(element, pair / 8), Node(element, pair % 8));
                load[(3 * Node(element, pair % 8)) + 2] -= Weight * side * side * side / 64;
            }
        }

        using var assembly = new AssemblyPlan<double>(nodes, nodes, 3, 3, rows, columns);
        assembly.Assemble(blocks);
        using DeviceBuffer<int> clamped =
            DeviceBuffer.From<int>([.. Enumerable.Range(0, 3 * (across + 1) * (across + 1))]);
        using DeviceBuffer<double> zeros = new(clamped.Length);
        using DeviceBuffer<double> b = DeviceBuffer.From<double>(load);
        using DeviceBuffer<double> x = new(load.Length);
        SparseMatrix.ApplyDirichlet(assembly.Matrix, clamped, zeros, b);
        Console.WriteLine(
            $"Beam       {elements} elements, {load.Length} unknowns, {assembly.Matrix.BlockNNZ} blocks of 3x3");

        int[] Place(int node) =>
            [node / (across + 1) / (across + 1), node / (across + 1) % (across + 1), node % (across + 1)];
        double[] coordinates = [.. Enumerable.Range(0, nodes).SelectMany(Place).Select(step => step * side)];
        await Solving.WithRigidBodyModes(assembly.Matrix, coordinates, b, x);
        double theory = 1.5 * Weight * Math.Pow(Length, 4) / Young;
        Console.WriteLine(
            $"Tip        sags {-1e3 * x.ToArray()[^1]:F4} mm; the theory of slender beams gives {1e3 * theory:F4}");
    }

    /// <summary>The blocks of one trilinear element, by Gauss's rule on eight points.</summary>
    private static double[] Stiffness(double side)
    {
        const double Lambda = Young * Poisson / ((1 + Poisson) * (1 - (2 * Poisson))), Mu = Young / (2 * (1 + Poisson));
        static int Sign(int corner, int axis) => (2 * ((corner >> axis) & 1)) - 1;
        double[] blocks = new double[64 * 9];
        for (int point = 0; point < 8; point++)
        {
            double Factor(int node, int axis) => (1 + (Sign(node, axis) * Sign(point, axis) / Math.Sqrt(3))) / 2;
            double Slope(int node, int axis) =>
                Sign(node, axis) / side * Factor(node, (axis + 1) % 3) * Factor(node, (axis + 2) % 3);
            for (int entry = 0; entry < blocks.Length; entry++)
            {
                int a = entry / 72;
                int b = entry / 9 % 8;
                int i = entry / 3 % 3;
                int j = entry % 3;
                double shear = (Slope(a, j) * Slope(b, i))
                    + (i == j ? Enumerable.Range(0, 3).Sum(k => Slope(a, k) * Slope(b, k)) : 0);
                blocks[entry] += ((Lambda * Slope(a, i) * Slope(b, j)) + (Mu * shear)) * side * side * side / 8;
            }
        }

        return blocks;
    }
}
