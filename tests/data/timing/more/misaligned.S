	.text
	.balign	16
	.globl	kernel
	.type	kernel, @function
kernel:
	li	a4,4096
	addi	a5,a4,-97
	add	a5,a1,a5
	div	a1,a5,a1
	addi	a4,a4,-96
	mul	a0,a1,a0
	add	a1,a1,a0
	ble	a1,a4,.L2
	mv	a1,a4
.L2:
	bge	a0,a1,.L1
	li	a4,4096
	addi	a4,a4,904
	slli	a5,a0,1
	add	a4,a0,a4
	slli	a3,a1,1
	add	a5,a5,a0
	slli	a4,a4,2
	add	a3,a3,a1
	add	a5,a2,a5
	add	a4,a2,a4
	add	a2,a2,a3
.L4:
	lw a3,1(a5)
	sw	a3,0(a4)
	addi	a5,a5,3
	addi	a4,a4,4
	bne	a5,a2,.L4
.L1:
	ret
	.size	kernel, .-kernel
